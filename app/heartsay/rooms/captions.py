"""A call's words and feelings, in the form that LiveKit's clients read."""

import json
from collections.abc import Callable

from livekit.agents import utils
from livekit.agents.types import (
    ATTRIBUTE_TRANSCRIPTION_EXPRESSION,
    ATTRIBUTE_TRANSCRIPTION_FINAL,
    ATTRIBUTE_TRANSCRIPTION_SEGMENT_ID,
    ATTRIBUTE_TRANSCRIPTION_TRACK_ID,
    TOPIC_TRANSCRIPTION,
)

from heartsay.dialogue import Tone, TurnResult
from heartsay.rooms.text_streams import TextSender, TextStream
from heartsay.voice.events import CallEvent, ReplyClause, StateChanged, Transcribed

TOPIC_TURN = "heartsay.turn"
TOPIC_ERROR = "heartsay.error"
# Each tone as the nearest of the moods that LiveKit defines for an agent's voice.
MOODS = {Tone.WARM: "calm", Tone.BRIGHT: "happy", Tone.GENTLE: "empathetic", Tone.STEADY: "calm"}


class Captions:
    """Sends one participant the captions, turns and errors of their call.

    The person's words are sent whole each time they change. A reply is one stream that grows. `their_track` and
    `our_track` give the ids of the audio tracks that the captions belong to.
    """

    def __init__(
        self,
        sender: TextSender,
        identity: str,
        their_track: Callable[[], str | None],
        our_track: Callable[[], str | None],
    ) -> None:
        self._sender, self._identity, self._their_track, self._our_track = sender, identity, their_track, our_track
        self._segment: str | None = None
        self._typed: str | None = None
        self._reply: TextStream | None = None
        self._answering: list[str] = []
        """The words of the turn that is being answered. A written line answers none."""

    def typed(self, text: str) -> None:
        """Leave out the caption of this typed turn, which clients show as chat already."""
        self._typed = text

    def show(self, event: CallEvent) -> None:
        """Send whatever caption the event calls for."""
        match event:
            case Transcribed(text, final):
                self._heard(text, final)
            case ReplyClause(text) if self._reply:
                self._reply.write(f" {text}")
            case ReplyClause(text):
                attributes = _attributes(utils.shortuuid("SG_"), self._our_track(), final=False)
                self._reply = self._sender.open(TOPIC_TRANSCRIPTION, attributes)
                self._reply.write(text)
            case StateChanged(state) if state != "speaking" and not self._answering:
                self._end_reply()

    def turn(self, turn: TurnResult) -> None:
        """Close the reply's caption with its tone, and send the turn as JSON."""
        if self._answering == turn.perception.transcript.split():
            self._end_reply(turn.policy.tone)
            self._answering = []
        self._sender.send(TOPIC_TURN, json.dumps(turn.to_json()))

    def written_line(self) -> None:
        """Close any open caption, as what is spoken next is not part of that reply."""
        self._end_reply()
        self._answering = []

    def error(self, message: str) -> None:
        """Tell the participant why a message or their call was refused."""
        self._sender.send(TOPIC_ERROR, message)

    def _heard(self, text: str, final: bool) -> None:
        if final and text == self._typed:
            self._typed = None
        elif text or self._segment:
            self._segment = self._segment or utils.shortuuid("SG_")
            attributes = _attributes(self._segment, self._their_track(), final=final)
            self._sender.send(TOPIC_TRANSCRIPTION, text, attributes, on_behalf_of=self._identity)
        if final:
            self._segment = None
            if text:
                self._end_reply()
                self._answering = text.split()

    def _end_reply(self, tone: Tone | None = None) -> None:
        if self._reply:
            attributes = {ATTRIBUTE_TRANSCRIPTION_FINAL: "true"}
            if tone:
                attributes[ATTRIBUTE_TRANSCRIPTION_EXPRESSION] = json.dumps({"expression": tone, "mood": MOODS[tone]})
            self._reply.close(attributes)
            self._reply = None


def _attributes(segment: str, track: str | None, *, final: bool) -> dict[str, str]:
    attributes = {ATTRIBUTE_TRANSCRIPTION_SEGMENT_ID: segment, ATTRIBUTE_TRANSCRIPTION_FINAL: json.dumps(final)}
    return attributes | ({ATTRIBUTE_TRANSCRIPTION_TRACK_ID: track} if track else {})
