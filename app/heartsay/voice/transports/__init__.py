"""How audio reaches a call and leaves it. `Transport` says how to add another way.

`device`, `websocket` and `room` hold the transports for a sound card, a WebSocket and a LiveKit room.
"""

from heartsay.voice.transports.base import BLOCKS_PER_SECOND, Microphone, Playout, Transport
from heartsay.voice.transports.recorded import RECORDING_RATE, PlayedReply, RecordedTransport

__all__ = [
    "BLOCKS_PER_SECOND",
    "RECORDING_RATE",
    "Microphone",
    "PlayedReply",
    "Playout",
    "RecordedTransport",
    "Transport",
]
