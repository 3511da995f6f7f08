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


def pause_needed(*, unfinished: bool, distressed: bool, settings: TurnSettings) -> float:
    """Seconds of silence before the turn is over."""
    return max(
        settings.pause_seconds,
        settings.unfinished_pause_seconds if unfinished else 0,
        settings.distressed_pause_seconds if distressed else 0,
    )
