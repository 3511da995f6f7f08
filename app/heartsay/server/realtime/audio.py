"""Realtime's audio: its three encodings, and the input buffer in front of a socket's transport."""

import base64
import io
from collections.abc import Callable

import numpy as np
import soundfile
import soxr

from heartsay.errors import InputError
from heartsay.server.codecs import OPENAI_RATE
from heartsay.server.realtime.schema import Encoding
from heartsay.voice.frames import to_frame
from heartsay.voice.transports.websocket import SAMPLE_BYTES, SocketTransport
from heartsay_audio import RATE, Samples

G711_RATE = 8000
# The longest turn that a client can commit, and the furthest that it can send ahead of the clock.
BUFFER_SECONDS = 300
_ENCODINGS: dict[Encoding, tuple[str, int]] = {
    "audio/pcm": ("PCM_16", OPENAI_RATE),
    "audio/pcmu": ("ULAW", G711_RATE),
    "audio/pcma": ("ALAW", G711_RATE),
}


def _read(raw: bytes, subtype: str, rate: int) -> Samples:
    layout = {"format": "RAW", "subtype": subtype, "endian": "LITTLE", "samplerate": rate, "channels": 1}
    return np.asarray(soundfile.read(io.BytesIO(raw), dtype="float32", **layout)[0])


class Encoder:
    """Turns one reply's PCM, at `OPENAI_RATE`, into the text of its deltas."""

    def __init__(self, encoding: Encoding) -> None:
        self._subtype, self._rate = _ENCODINGS[encoding]
        self._resampler = soxr.ResampleStream(OPENAI_RATE, self._rate, 1, dtype="int16", quality="LQ")

    def encode(self, pcm: bytes, *, last: bool = False) -> str:
        """The resampler holds a little back until the `last` block, so the result may be empty."""
        if self._rate != OPENAI_RATE:
            samples, file = self._resampler.resample_chunk(np.frombuffer(pcm, np.int16), last), io.BytesIO()
            soundfile.write(file, samples, self._rate, self._subtype, format="RAW")
            pcm = file.getvalue()
        return base64.b64encode(pcm).decode()


class BufferedTransport(SocketTransport):
    """A client may send a recording all at once, so its audio waits here.

    It is passed to the turn detector as fast as a socket may send, or if `manual`, kept for `take`.
    """

    def __init__(self, send: Callable[[bytes], None]) -> None:
        super().__init__(RATE, OPENAI_RATE, send)
        self.manual = False
        self.received_ms = 0.0
        """How much audio the client has sent in all."""
        self._buffer = bytearray()
        self._start_stream("audio/pcm")

    def append(self, text: str, encoding: Encoding) -> None:
        """Add audio in base64. Raises `InputError`, and adds nothing, if it is malformed or there is no room."""
        try:
            raw = base64.b64decode(text, validate=True)
        except ValueError:
            raise InputError("The audio is not base64: encode it.") from None
        subtype, rate = _ENCODINGS[encoding]
        if subtype == "PCM_16" and len(raw) % SAMPLE_BYTES:
            raise InputError("The audio ends inside a sample: send 16-bit mono PCM.")
        audio = _read(raw, subtype, rate) if raw else np.zeros(0, np.float32)
        if len(self._buffer) / (SAMPLE_BYTES * RATE) + len(audio) / rate > BUFFER_SECONDS:
            raise InputError(f"The input buffer holds {BUFFER_SECONDS} seconds at most: commit or clear it.")
        if encoding != self._encoding:
            self._start_stream(encoding)
        self.received_ms += 1000 * len(audio) / rate
        self._keep(self._resampler.resample_chunk(audio))

    def take(self) -> Samples:
        """Empty the buffer, and give what it held, at `RATE`."""
        self._keep(self._resampler.resample_chunk(np.zeros(0, np.float32), True))
        self._start_stream(self._encoding)
        pcm, self._buffer = bytes(self._buffer), bytearray()
        return _read(pcm, "PCM_16", RATE) if pcm else np.zeros(0, np.float32)

    def rewind(self, seconds: float) -> None:
        """Hold the reply, of which the client has played only this much. It must be stopped next."""
        self.playout.pause()
        self.playout.played = min(self.playout.played, int(seconds * self.output_rate))

    def tick(self) -> None:
        """Pass on what is waiting, before silence can stand in for it."""
        if self._buffer and not self.manual and (size := SAMPLE_BYTES * (int(self.room() * RATE) - 1)) > 0:
            self.receive(bytes(self._buffer[:size]))
            del self._buffer[:size]
        super().tick()

    def _start_stream(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._resampler = soxr.ResampleStream(_ENCODINGS[encoding][1], RATE, 1, quality="LQ")

    def _keep(self, audio: Samples) -> None:
        if len(audio):
            self._buffer += bytes(to_frame(audio, RATE).data)
