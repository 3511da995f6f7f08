"""Rules on a transcript: whether it is a turn, and how long a pause ends it."""

import re

from rapidfuzz import fuzz

from heartsay.config import TurnSettings

# One or two shared words can be an answer ("Which market?"). A run of this many is the loudspeaker.
ECHO_WORDS = 3
ECHO_LIKENESS = 85

_BACKCHANNEL = re.compile(
    r"(?:(?:u+h+|u+m+|m+|m*h+m+|a+h+a?|o+h+|h+u+h+|ha+|a-?choo|ahem|right|sure|ok|okay|yeah|yep|yes|i see|wow|true|"
    r"got it|go on|alright|all right|exactly|you)(?: |$)){1,3}"
)
# No sentence ends on one of these, whatever full stop Whisper puts after it.
_DANGLING = re.compile(
    r"\b(?:and|but|or|because|the|an?|my|your|our|their|with|of|to|if|than|when|from|um+|uh+|er+m?|i|i'm|i've|it's|^wait)\.?$"
)
_STRANDED = re.compile(r"\b(?:what|who|where|which|how|someone|anyone|nobody|no one|want|have|need|going|used)\b")


def _bare(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", text.lower()))


def is_backchannel(text: str) -> bool:
    """Say whether words spoken over a reply only show that the person is listening."""
    return bool(_BACKCHANNEL.fullmatch(_bare(text)))


def is_echo(text: str, reply: str) -> bool:
    """Say whether words heard over a reply are that reply, come back through the microphone."""
    heard, said = _bare(text), _bare(reply)
    if len(heard.split()) < ECHO_WORDS or len(heard) > len(said) * 100 / ECHO_LIKENESS:
        return False
    return fuzz.partial_ratio(heard, said) >= ECHO_LIKENESS


def is_unfinished(text: str) -> bool:
    """Say whether the words break off in the middle of a sentence."""
    text = text.lower().rstrip("\"' ")
    if text.endswith((",", "...", "-", "—", ":", ";")):
        return True
    # "I have no one to talk to." is whole, though it ends on a preposition.
    stranded = text.endswith((" to.", " with.", " of.", " from.")) and _STRANDED.search(text)
    return bool(_DANGLING.search(text)) and not stranded


def pause_needed(text: str, *, distressed: bool, settings: TurnSettings) -> float:
    """Seconds of silence after these words before the turn is over."""
    return max(
        settings.pause_seconds,
        settings.unfinished_pause_seconds if is_unfinished(text) else 0,
        settings.distressed_pause_seconds if distressed else 0,
    )
