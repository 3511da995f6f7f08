"""The four states of a call, and what each holds. `session.py` moves between them."""

from dataclasses import dataclass
from typing import ClassVar

from livekit.agents.voice import SpeechHandle

from heartsay.voice.analyzer import SpeechSegment
from heartsay.voice.events import StateName
from heartsay.voice.playback import SpokenReply


@dataclass(frozen=True)
class Listening:
    """Nobody is speaking."""

    name: ClassVar[StateName] = "listening"


@dataclass(frozen=True)
class Hearing:
    """The person is speaking, or has paused too briefly for their turn to be over."""

    name: ClassVar[StateName] = "hearing"
    first_half: tuple[SpeechSegment, ...] = ()
    """Their words before a pause that was answered too soon."""
    spoken_over: str = ""
    """The reply that was playing as they began, whose echo this may be."""
    draft: SpokenReply | None = None
    """During a pause, the reply to the words so far. It is dropped if they go on."""


@dataclass(frozen=True)
class Thinking:
    """A reply is due, and none of it has been played."""

    name: ClassVar[StateName] = "thinking"
    reply: SpokenReply
    speech: SpeechHandle | None = None
    """None until the reply has been handed to LiveKit."""


@dataclass(frozen=True)
class Speaking:
    """A reply is playing. It is paused while the person makes a sound that may yet be words."""

    name: ClassVar[StateName] = "speaking"
    reply: SpokenReply
    speech: SpeechHandle


State = Listening | Hearing | Thinking | Speaking
