"""The judge that Heartsay runs: logistic heads over `Features`, fitted by `heartsay train memory`."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit

from heartsay.errors import ModelError
from heartsay.memory import lexical
from heartsay.memory.features import Features, Row
from heartsay.memory.forget_parsing import EVERYTHING, LAST_SAID, forget_request
from heartsay.memory.judge import Candidate
from heartsay.memory.query import Query
from heartsay.memory.types import Vector

SHIPPED = Path(__file__).with_name("judge.npz")
THEMES = ("home", "work", "pets", "family", "health", "food", "study", "money", "sleep", "worries", "pastimes")
HEADS = (
    *("asks", "everything", "last", "topic", "private", "about", "company", "same"),
    *("lasting", "speakers", "question", "question_closely", "remark", "remark_closely"),
    *(
        "tried",
        "tried_closely",
        "what_helped",
        "what_helped_closely",
        "corrects",
        "corrects_closely",
        "risky",
        "despair",
    ),
    *(f"theme_{theme}" for theme in THEMES),
)
# Each theme's head has seen ten times as many cases against as for, so its chances run low.
THEME_FROM = 0.2
# A read-back that nobody asked for is alarming.
ASKS_FROM = 0.85
# Added to each word's log-odds: a word too many does a topic less harm than a word too few.
TOPIC_LEAN = 0.5
# A case in training has about this many sentences. Among more, each is that much less likely to be the one meant.
TRAINED_AMONG = 9
# The cosine that a search gives up for each step in the log-odds that a memory is lasting.
LEAN = 0.025
# The slow reading takes up to 45 ms a memory, so only this many get it, and only from this chance.
CLOSELY_READ, CLOSELY_FROM = 3, 0.04
# In log-odds: a chance of an eighth, and of seven eighths.
POSSIBLE_FROM, SURELY_FROM = -2.0, 2.0

Heads = Mapping[str, Vector]
"""By name, a weight for each feature and then the bias."""


def load_heads(path: Path | None = None) -> Heads:
    """The shipped heads, or those in a file. Raises `ModelError` if it cannot be read, or is something else."""
    fix = "retrain it with `heartsay train memory`, or use the shipped one"
    try:
        with np.load(path or SHIPPED, allow_pickle=False) as file:
            return {name: file[name] for name in HEADS}
    except OSError as error:
        raise ModelError(f"{path or SHIPPED} cannot be read ({error.strerror}): {fix}.") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ModelError(f"{path or SHIPPED} is not a memory judge of this version: {fix}.") from error


def log_odds(head: Vector, rows: Sequence[Row] | Vector) -> Vector:
    """One for each row."""
    matrix = rows if isinstance(rows, np.ndarray) else np.array([[*row.values()] for row in rows], np.float32)
    return np.asarray(matrix.reshape(-1, len(head) - 1) @ head[:-1] + head[-1], np.float32)


def leaning(meaning: Vector, lasting: Vector) -> Vector:
    """The head is linear, so one search ranks by the cosine and the head together."""
    if len(meaning) != len(lasting) - 1:  # another embedder's
        return meaning
    turned = meaning + LEAN * lasting[:-1]
    return np.asarray(turned / np.linalg.norm(turned), np.float32)


def head_for(query: Query) -> str:
    """A question needs a memory that answers it, and a remark one on the same matter."""
    return "speakers" if query.speakers else "question" if query.recalls else "remark"


def in_doubt(quick: Vector) -> list[int]:
    """Which of a shortlist get the slow reading."""
    return [at for at in np.argsort(-quick)[:CLOSELY_READ].tolist() if expit(quick[at]) >= CLOSELY_FROM]


def best_run(scores: Vector) -> range:
    """The run of words with the highest total. It is empty if none is above zero."""
    totals = np.concatenate([[0], np.cumsum(scores)])
    gains = np.triu(totals - totals[:, None])
    return range(*divmod(int(gains.argmax()), len(totals)))


class TrainedJudge:
    """A `Judge`."""

    def __init__(self, features: Features, heads: Heads) -> None:
        self._features, self._heads = features, heads

    def leaning(self, meaning: Vector) -> Vector:
        return leaning(meaning, self._heads["lasting"])

    def lasts(self, statement: str) -> bool:
        return self._features.alone(statement, self._heads["lasting"]) > 0

    def tells_of_trying(self, text: str) -> bool:
        return self._holds("tried", text)

    def surely_tells_of_trying(self, text: str) -> bool:
        return self._holds("tried", text, SURELY_FROM)

    def is_risky(self, remedy: str) -> bool:
        return self._features.closely(remedy, self._heads["risky"]) > 0

    def asks_what_helped(self, text: str) -> bool:
        asked = [each for each in lexical.sentences(text) if lexical.is_question(each)]
        return bool(asked) and self._holds("what_helped", asked[-1])

    def corrects(self, text: str) -> bool:
        return self._holds("corrects", text)

    def despairs(self, statement: str) -> bool:
        return self._features.closely(statement, self._heads["despair"]) > 0

    def theme_of(self, statement: str) -> str | None:
        best, theme = max((self._features.alone(statement, self._heads[f"theme_{each}"]), each) for each in THEMES)
        return theme if expit(best) >= THEME_FROM else None

    def relevance(self, query: Query, candidates: Sequence[Candidate]) -> Sequence[float]:
        name, rows = head_for(query), self._features.relevance(query, candidates, self._heads["lasting"])
        found = log_odds(self._heads[name], rows)
        # Between two other people's long turns, the slow reading would take too long.
        for at in [] if query.speakers else in_doubt(found):
            row = rows[at] | self._features.close_relevance(query, candidates[at])
            (found[at],) = log_odds(self._heads[f"{name}_closely"], [row])
        return list(map(float, found))

    def asks_to_forget(self, text: str, hint: float) -> bool:
        return bool(expit(log_odds(self._heads["asks"], self._features.request(text, hint))) >= ASKS_FROM)

    def topic_of(self, request: str) -> str:
        plain, whole = forget_request(request), self._features.request(request)
        if plain == EVERYTHING or log_odds(self._heads["everything"], whole) > 0:
            return EVERYTHING
        if log_odds(self._heads["last"], whole) > 0:
            return LAST_SAID
        spans, rows = self._features.request_words(request)
        run = best_run(log_odds(self._heads["topic"], rows) + TOPIC_LEAN)
        named = request[spans[run[0]][0] : spans[run[-1]][1]].strip('.,;:!?…"“”*_ ') if run else ""
        return named or plain or LAST_SAID

    def about(self, topic: str, texts: Sequence[str], request: str) -> Sequence[float]:
        if not texts:
            return []
        alone = log_odds(self._heads["about"], [self._features.aboutness(topic, text, request) for text in texts])
        together = log_odds(self._heads["company"], self._features.company(texts, alone, self._heads["private"]))
        return list(map(float, expit(together - np.log(max(len(texts) / TRAINED_AMONG, 1)))))

    def same_matter(self, sentence: str, texts: Sequence[str]) -> Sequence[float]:
        rows = [self._features.likeness(sentence, text) for text in texts]
        return list(map(float, expit(log_odds(self._heads["same"], rows))))

    def _holds(self, name: str, text: str, least: float = 0) -> bool:
        """The quick head rules most texts out, and the slow one decides the rest."""
        possible = self._features.alone(text, self._heads[name]) > POSSIBLE_FROM
        return possible and self._features.closely(text, self._heads[f"{name}_closely"]) > least
