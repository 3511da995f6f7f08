"""An LLM's stream, cleaned of markup and reasoning, and cut where a speaker could draw breath."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from heartsay.dialogue.helplines import Help
from heartsay.text import split_sentences

Cue = Literal["in", "out", "notice"]

# The first piece is spoken as soon as it has this many words: fewer would end before the next is ready.
FIRST_WORDS = 4
# Later sentences are held whole, so that the guard sees all of each, unless they run past this.
LATER_WORDS = 10

_HIDDEN = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|```.*?(?:```|\Z)", re.DOTALL | re.IGNORECASE)
_NOTES = re.compile(r"</?[a-zA-Z|][^<>]*(?:>|\Z)|</?\Z|\[[^\]]*(?:\](?!\()|\Z)|\]\([^)]*(?:\)|\Z)")
# A small model may copy the prompt's brackets around words that are meant for the listener.
_BRACKETED_REPLY = re.compile(r"\A\s*\[(?=(?:You|I)[ '’])")
_LINE_START = re.compile(r"^[ \t]*(?:[#>*•+-]+[ \t]+|\d{1,2}[.)][ \t]+|(?:Heartsay|Assistant|You): *)", re.M)
_LINE_END = re.compile(r"(?<=[^\s.!?:;,])[ \t]*\n")
_MARKUP = set("*_`#~|[]<>\\^•\u200d\ufe0f")
_ABBREVIATION = re.compile(r"\b(?:mr|mrs|ms|dr|prof|st|mt|vs|e\.g|i\.e|[ap]\.m|approx|(?-i:[A-HJ-Z]))\.$", re.I)
_CLOSED = re.compile(r"[a-z]{3}[,!?]$|\S .*[a-z]{3}\.$")
_SENTENCE_END = re.compile(r"(?:[!?]|(?<!\.)\.)[\"'”’)]*$")
# With no comma in sight, a piece ends before one of these, where a new phrase starts.
_JOINING = {
    *("and", "but", "because", "when", "while", "though", "although", "especially", "which", "if", "or"),
    *("with", "about", "for", "in", "at", "after", "before", "without", "from", "under", "to"),
}
# A first piece this long also ends before one of these, where its verb or its next clause starts.
LONG_FIRST_WORDS = 5
_PREDICATE = {"is", "are", "was", "were", "can", "could", "would", "will", "might", "must", "should", "that", "as"}
_LEANING = {"i", "you", "it", "that", "this", "we", "they", "he", "she", "there", "what", "how", "such", "so", "as"}
_NO_END = _JOINING | _PREDICATE | _LEANING
_QUESTION_START = re.compile(
    r"(?:(?:so|and|but),? )?(?:wh\w+|how|is|are|was|were|do|does|did|can|could|would|will|shall|should|has|have|any\w*|"
    r"want)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Clause:
    """A piece of a reply, to be spoken at once."""

    text: str
    from_llm: bool = False
    pause: float = 0.0
    """Seconds of silence to leave after it."""
    help: Help | None = None
    """Set if it says whom to call."""
    cue: Cue | None = None
    """In an exercise, what the person is to do until the next."""

    @property
    def speech(self) -> str:
        """The words for the voice."""
        return self.help.spoken(self.text) if self.help else self.text


def written(line: str, help: Help | None = None) -> list[Clause]:
    """A written line, a sentence at a time, so that it starts as soon as the LLM's would."""
    return [Clause(each, help=help) for each in split_sentences(line) or [line]]


def may_be_question(start: str) -> bool:
    """Whether a sentence opens as questions do. Only its end can say that it is one."""
    return bool(_QUESTION_START.match(start))


def ends_sentence(text: str) -> bool:
    """Whether the text stops at the end of a sentence, and not at an abbreviation or an ellipsis."""
    return bool(_SENTENCE_END.search(text)) and not _ABBREVIATION.search(text)


def speakable(raw: str) -> str:
    """The part of a reply, finished or not, that is meant for the listener."""
    # Given words in quotes, a small model may put its own in quotes.
    raw = raw.replace('"', "") if raw.lstrip().startswith('"') else raw
    text = _LINE_START.sub("", _NOTES.sub("", _BRACKETED_REPLY.sub("", _HIDDEN.sub("", raw))))
    text = "".join(each for each in text if each not in _MARKUP and unicodedata.category(each) not in ("So", "Sk"))
    return re.sub(r"\s+", " ", _LINE_END.sub(".\n", text)).lstrip()


def _cut(words: list[str], least: int, *, closed: bool, first: bool) -> int:
    """How many words make the next piece, or 0 if it has not ended yet. Unless `closed`, the last may still grow."""
    for count, word in enumerate(words, 1):
        if count > least and word in _JOINING and words[count - 2] not in _JOINING:
            return count - 1
        if first and count > LONG_FIRST_WORDS and word in _PREDICATE and words[count - 2].lower() not in _NO_END:
            return count - 1
        whole = closed or count < len(words)
        if whole and (ends_sentence(word) or (count >= least and word.endswith((",", ";", ":", "...", "—")))):
            return count
    return 0


def clauses(stream: Iterable[str], speaker: str = "Heartsay") -> Iterator[str]:
    """Cut a stream into pieces to speak, each as early as is safe. The `speaker`'s name as a label is not spoken."""
    raw, sent, said, mid_sentence = "", 0, 0, False
    for chunk in stream:
        raw = raw + chunk if sent else (raw + chunk).lstrip().removeprefix(f"{speaker}:")
        while True:
            rest = speakable(raw)[sent:]
            words = rest.split()
            # Punctuation closes the first piece's last word, where it can hardly be a decimal point, an initial,
            # or the start of "Well...".
            closed = rest.endswith(" ") or (said < FIRST_WORDS and bool(_CLOSED.search(rest)))
            # A sentence that is being spoken must not wait long for its next piece.
            least = FIRST_WORDS if said < FIRST_WORDS or mid_sentence else LATER_WORDS
            count = _cut(words, least, closed=closed, first=not said)
            if not count:
                break
            piece = " ".join(words[:count])
            sent += rest.index(piece) + len(piece)
            if any(each.isalnum() for each in piece):
                said, mid_sentence = said + count, not ends_sentence(piece)
                yield piece
    rest = speakable(raw)[sent:].strip()
    if any(each.isalnum() for each in rest):
        yield rest
