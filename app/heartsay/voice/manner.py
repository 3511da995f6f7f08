"""How one person wants Heartsay to sound: which voice, how fast and how loud."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from heartsay.dialogue.stored import StoredChoices
from heartsay.voice.heads import Change
from heartsay_audio.delivery import Delivery

# Past these, speech is slurred or cannot be made louder without clipping.
SLOWEST, FASTEST = 0.6, 1.4
QUIETEST, LOUDEST = 0.25, 2.5
# One request makes a difference that is plainly heard: 4 dB, in loudness.
PACE_STEP, VOLUME_STEP = 1.18, 1.58

Pace = Annotated[float, Field(ge=SLOWEST, le=FASTEST)]
Volume = Annotated[float, Field(ge=QUIETEST, le=LOUDEST)]


class Manner(StoredChoices):
    """`voice` is None for the configured one. `pace` and `volume` multiply whatever a reply's tone asks for."""

    voice: str | None = None
    pace: Pace = 1.0
    volume: Volume = 1.0

    def to_bytes(self) -> bytes | None:
        """What to store, which is nothing for the usual manner."""
        return None if self == Manner() else self.model_dump_json().encode()

    def changed(self, changes: Collection[Change]) -> "Manner":
        """One step further in each way that was asked for, as far as there is room."""
        pace, volume = (1.0, 1.0) if Change.USUAL in changes else (self.pace, self.volume)
        pace *= PACE_STEP ** ((Change.FASTER in changes) - (Change.SLOWER in changes))
        volume *= VOLUME_STEP ** ((Change.LOUDER in changes) - (Change.QUIETER in changes))
        pace, volume = min(max(pace, SLOWEST), FASTEST), min(max(volume, QUIETEST), LOUDEST)
        return Manner(voice=self.voice, pace=round(pace, 2), volume=round(volume, 2))

    def applied(self, delivery: Delivery) -> Delivery:
        """A delivery for this person. Slower speech has longer pauses too."""
        pace, pauses = delivery.pace * self.pace, delivery.pauses / self.pace
        return replace(delivery, pace=pace, pauses=pauses, volume=delivery.volume * self.volume)
