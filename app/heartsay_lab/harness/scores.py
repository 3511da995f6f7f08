"""Scores that compare an answer with a reference, or a ranking with the evidence. Pure functions."""

import re
import string
from collections import Counter
from collections.abc import Collection, Sequence

from rapidfuzz.distance import LCSseq

_PUNCTUATION = str.maketrans("", "", string.punctuation + "‘’“”…")
_ARTICLES = frozenset(("a", "an", "the"))
_LABEL = re.compile(r"\A[\s*#]*answer[\s*]*:[\s*]*", re.IGNORECASE)
# The LLM words its own declines, so this is all that there is to know one by.
_DECLINES = re.compile(
    r"\bi (?:do not|don't) (?:\w+ )?(?:know|remember|recall|have(?! to\b))\b|\bi have (?:no|nothing)\b"
    r"|\bi(?:'m| am) not sure\b|\bi (?:can't|cannot) (?:answer|say|tell|remember|recall|find)\b"
    r"|\A\W*(?:unknown|not known)\b|\bno (?:information|record)\b"
    r"|(?:\bnot|\bnever|n't) (?:been )?(?:mentioned|specified|stated)\b"
    r"|\byou(?:'ve| have| did)? (?:not|never|haven't|didn't) (?:\w+ )?(?:told|tell|mention|said|say|give|gave|share)"
    r"|\bi (?:do not|don't) think you(?:'ve| have)? (?:ever )?(?:told|mentioned|said)\b"
    r"|\bi(?:'ve| have| was)? (?:not|never|haven't|wasn't) (?:been )?told\b|\b(?:hasn't|never) c[oa]me up\b"
    r"|\b(?:told me|mentioned|said)\b[^.!?]*, (?:but )?not (?:wh\w+|how)\b",
    re.IGNORECASE,
)


def without_label(output: str) -> str:
    """An output less a leading "Answer:", which is a prefix and not a set of characters."""
    return _LABEL.sub("", output).strip()


def declines(reply: str) -> bool:
    """Whether a reply says that the answer is not known."""
    return bool(_DECLINES.search(reply.replace("’", "'")))


def tokens(text: str) -> list[str]:
    """Words as SQuAD's scorer has them: in lower case, without punctuation or articles, and not stemmed."""
    return [word for word in text.lower().translate(_PUNCTUATION).split() if word not in _ARTICLES]


def f_measure(precision: float, recall: float) -> float:
    """The harmonic mean, or 0 if both are 0."""
    return 2 * precision * recall / (precision + recall) if precision + recall > 0 else 0.0


def token_f1(answer: str, reference: str) -> float:
    """SQuAD's F1. A repeated token counts as often as both texts hold it. An empty text matches only another."""
    ours, theirs = tokens(answer), tokens(reference)
    if not ours or not theirs:
        return float(ours == theirs)
    shared = (Counter(ours) & Counter(theirs)).total()
    return f_measure(shared / len(ours), shared / len(theirs))


def rouge_l(answer: str, reference: str) -> float:
    """The F-measure of the longest common subsequence of words, which are not stemmed."""
    ours, theirs = (re.findall(r"[^\W_]+", text.lower()) for text in (answer, reference))
    shared = LCSseq.similarity(ours, theirs)
    return f_measure(shared / len(ours), shared / len(theirs)) if shared else 0.0


def recall_at(ranking: Sequence[str], evidence: Collection[str], k: int) -> float:
    """The share of the evidence, which must not be empty, among the first `k` distinct items."""
    return len(set(_first(ranking, k)).intersection(evidence)) / len(set(evidence))


def ndcg_at(ranking: Sequence[str], evidence: Collection[str], k: int) -> float:
    """NDCG with gains of 0 and 1. The first rank is not discounted, and a repeat gains nothing."""
    from sklearn.metrics import ndcg_score

    found = _first(ranking, k)
    # Misses fill the ranking to past rank k. The evidence that was not found follows, for the ideal ranking.
    gains = [item in evidence for item in found] + [False] * (k + 1 - len(found))
    gains += [True] * len(set(evidence).difference(found))
    return float(ndcg_score([gains], [range(len(gains), 0, -1)], k=k, ignore_ties=True))


def _first(ranking: Sequence[str], k: int) -> list[str]:
    return list(dict.fromkeys(ranking))[:k]
