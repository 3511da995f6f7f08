"""Telling a request that is sent again, as a retry or to regenerate, from a person saying the same thing again."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from heartsay.dialogue import Steering

# Front ends offer to regenerate only the last few replies.
KEPT_REQUESTS = 16
# A chat that opens with the same words on another occasion is a new chat.
OPENING_SECONDS = 30 * 60
# Enough to tell one user's few requests apart, and too short to prove what they said.
DIGEST_BYTES = 4

_BARE_ANSWER = re.compile(
    r"\W*(?:(?:yes|yeah|yep|yup|no|nope|nah|ok|okay|sure|right|maybe|please|thanks|thank you|go on|mm+|hm+)\b\W*){1,4}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ChatTurn:
    """The new message of a request, and what came with it."""

    text: str
    earlier: Sequence[tuple[str, str]] = ()
    """The front end's copy of the chat so far: each message's role and text."""
    retry: bool = False
    """Whether the client says that it has sent this before."""
    region: str | None = None
    """The country that the client's languages suggest."""
    attached: str = ""
    """The text of files and web pages that came with it, which is never stored."""
    steering: Steering = field(default_factory=Steering)
    persona: str | None = None
    """A key of `Runtime.personas`."""

    @property
    def digest(self) -> str:
        """A short hash of the history and the message."""
        whole = json.dumps([*self.earlier, ("user", self.text)]).encode()
        return hashlib.blake2s(whole, digest_size=DIGEST_BYTES).hexdigest()

    @property
    def opens_chat(self) -> bool:
        """Whether the history holds no message of the user's."""
        return all(role != "user" for role, _ in self.earlier)


class AnsweredRequests:
    """The digests of a user's latest requests, with their times."""

    def __init__(self, stored: bytes | None = None) -> None:
        try:
            self._times = {str(digest): float(when) for digest, when in json.loads(stored or b"{}").items()}
        except (ValueError, TypeError, AttributeError):  # an imported file can hold anything
            self._times = {}

    def is_latest(self, asked: ChatTurn) -> bool:
        """Whether this is the last request that was added."""
        return next(reversed(self._times), None) == asked.digest

    def includes(self, asked: ChatTurn, now: float) -> bool:
        """Whether this request has been answered, as opposed to the same words being said again."""
        if (when := self._times.get(asked.digest)) is None:
            return False
        # Words said again come after a longer history, so the same history means the same request.
        if not asked.opens_chat:
            return True
        # Without a history there is less to go on. No chat opens with "yes": that client sends none, and means it.
        said_again = not asked.retry and _BARE_ANSWER.fullmatch(asked.text)
        return self.is_latest(asked) and now - when < OPENING_SECONDS and not said_again

    def add(self, asked: ChatTurn, now: float) -> None:
        """Note a request as the latest. Only `KEPT_REQUESTS` are kept."""
        self._times.pop(asked.digest, None)
        self._times = dict([*self._times.items(), (asked.digest, now)][-KEPT_REQUESTS:])

    def to_bytes(self) -> bytes:
        """The form that is stored, which the constructor reads."""
        return json.dumps(self._times).encode()
