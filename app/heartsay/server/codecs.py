"""Speech in the formats that OpenAI's clients ask for."""

import io
from typing import Literal, NamedTuple

import av
import numpy as np

from heartsay.voice.frames import to_frame
from heartsay_audio import Samples

# Raw PCM has no header, so OpenAI's clients take this rate for granted.
OPENAI_RATE = 24_000

FileFormat = Literal["mp3", "opus", "aac", "flac", "wav", "pcm"]


class _File(NamedTuple):
    container: str
    codec: str
    media_type: str


FILES: dict[FileFormat, _File] = {
    "mp3": _File("mp3", "libmp3lame", "audio/mpeg"),
    "opus": _File("ogg", "libopus", "audio/ogg"),
    "aac": _File("adts", "aac", "audio/aac"),
    "flac": _File("flac", "flac", "audio/flac"),
    "wav": _File("wav", "pcm_s16le", "audio/wav"),
    "pcm": _File("s16le", "pcm_s16le", "audio/pcm"),
}


def encode_file(audio: Samples, kind: FileFormat) -> bytes:
    """A whole mono file of audio that is at `OPENAI_RATE`."""
    samples = np.frombuffer(to_frame(audio, OPENAI_RATE).data, np.int16)
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.sample_rate, frame.pts, file = OPENAI_RATE, 0, io.BytesIO()
    with av.open(file, "w", format=FILES[kind].container) as container:
        stream = container.add_stream(FILES[kind].codec, rate=OPENAI_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
