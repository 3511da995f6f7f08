"""Audio files as people have them, read to mono at the models' rate."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soundfile
import soxr

from heartsay_audio import RATE, AudioError, Samples

# Far above any single turn, and it bounds the decoded audio to 115 MB.
MAX_SECONDS = 30 * 60
# Codecs pad and trim a few frames, so a whole file can decode slightly short or long.
_SLACK_SECONDS = 0.25
# Samples of each channel that are held at the file's own rate.
_BLOCK = 1 << 16
# Recorders that stream a WAV cannot know its length, and write a size at least this large.
_UNKNOWN_SIZE = 0x7FFF0000
_OGG_MAX_PAGE = 65_307
# Floats may overshoot full scale a little. Far past it, a program has written them on the scale of integers.
_LOUDEST = 4
_FORMATS = "WAV, FLAC, MP3, Ogg, Opus or M4A"


def resample(audio: Samples, rate: int, to: int = RATE) -> Samples:
    """Change the sample rate, keeping the duration."""
    return audio if rate == to else np.asarray(soxr.resample(audio, rate, to), dtype=np.float32)


def read_audio(path: Path | str) -> Samples:
    """Decode a file to mono at `RATE`, whatever its name, rate and channels.

    Raises `AudioError` if it is missing, empty, damaged, not audio, or longer than `MAX_SECONDS`.
    """
    path = Path(path)
    try:
        # An open file, not its name: FFmpeg reads names such as "take:1.wav" as protocols.
        with path.open("rb") as file:
            return decode_audio(file, path, MAX_SECONDS)
    except FileNotFoundError:
        raise AudioError(f"{path} does not exist: check the path.") from None
    except OSError as error:
        raise AudioError(f"{path} cannot be read ({error.strerror}): give a readable audio file.") from None


def decode_audio(file: BinaryIO, name: Path | str, max_seconds: int = MAX_SECONDS) -> Samples:
    """As `read_audio`, for a file that is open at its start. Errors call it by `name`."""
    if not (mark := file.read(4)):
        raise AudioError(f"{name} is empty: record or copy it again.")
    if mark == b"RIFX":  # FFmpeg reads its samples the wrong way round, as noise
        raise AudioError(f"{name} is a big-endian WAV: export it as an ordinary {_FORMATS} file.")
    if _ends_early(file):
        raise _truncated(name)
    parts, better_channel = _mono(_blocks(file, name, max_seconds))
    if better_channel is not None:
        parts.clear()
        parts, _ = _mono(_blocks(file, name, max_seconds), better_channel)
    audio = np.concatenate(parts)
    if (peak := max(audio.max(initial=0), -audio.min(initial=0))) > _LOUDEST:
        audio /= peak
    return audio


def write_audio(path: Path | str, audio: Samples, rate: int) -> None:
    """Write FLAC, Ogg or MP3 if the name asks for it, and otherwise a 16-bit WAV. Raises `AudioError` if it cannot."""
    kind = {".flac": "FLAC", ".ogg": "OGG", ".mp3": "MP3"}.get(Path(path).suffix.lower(), "WAV")
    try:
        with Path(path).open("wb") as file:
            soundfile.write(file, np.clip(audio, -1, 1), rate, format=kind)
    except OSError as error:
        raise AudioError(f"{path} cannot be written ({error.strerror}): choose another path.") from None


def _truncated(path: Path | str) -> AudioError:
    return AudioError(f"{path} is truncated or damaged: copy or export it again.")


def _ends_early(file: BinaryIO) -> bool:
    """Spot a cut WAV or Ogg. FFmpeg takes their length from what is left, so it would not notice."""
    size = file.seek(0, 2)
    file.seek(0)
    head = file.read(12)
    if head[:4] == b"RIFF" and head[8:] == b"WAVE":
        while len(chunk := file.read(8)) == 8:
            length = int.from_bytes(chunk[4:], "little")
            if chunk[:4] == b"data":
                return length < _UNKNOWN_SIZE and file.tell() + length > size + 1
            file.seek(length + length % 2, 1)
        return True
    if head[:4] == b"OggS":
        file.seek(max(0, size - _OGG_MAX_PAGE))
        tail = file.read()
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < 27:
            return True
        segments = page[27 : 27 + page[26]]
        return len(page) < 27 + page[26] + sum(segments)
    return False


class _Nameless:
    """A file without its name, so that the content alone decides the format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def _blocks(file: BinaryIO, path: Path | str, max_seconds: int) -> Iterator[tuple[Samples, int]]:
    """At least one block of (channels, samples), each with the rate, which is the same for all."""
    not_audio = AudioError(f"{path} is not audio, or is cut short: give a whole {_FORMATS} file.")
    too_long = AudioError(f"{path} is over {max_seconds // 60} minutes long: split it.")
    file.seek(0)
    try:
        # A playlist could name other files or hosts: no protocol may be opened on a file's behalf.
        container = av.open(_Nameless(file), mode="r", options={"protocol_whitelist": "none"})
    except av.FFmpegError:
        raise not_audio from None
    with container:
        if not container.streams.audio:
            raise not_audio
        stream = container.streams.audio[0]
        promised = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0.0
        # Bare AAC, and an MP3 without a length header, have only a guess from their bit rate.
        guessed = container.format.name == "aac" or (container.format.name == "mp3" and not stream.start_time)
        if not guessed and promised > max_seconds + _SLACK_SECONDS:
            raise too_long
        planar = av.AudioResampler(format="fltp", frame_size=_BLOCK)
        rate, channels, count = 0, 0, 0
        try:
            for frame in container.decode(stream):
                if count and (rate, channels) != (frame.sample_rate, frame.layout.nb_channels):
                    raise AudioError(f"{path} changes its sample rate or channels part of the way: export it again.")
                rate, channels, count = frame.sample_rate, frame.layout.nb_channels, count + frame.samples
                if count > (max_seconds + _SLACK_SECONDS) * rate:
                    raise too_long
                yield from ((_finite(each), rate) for each in planar.resample(frame))
        except (av.FFmpegError, ValueError):
            # Junk after the last frame is harmless; the length check below finds real damage.
            if not promised:
                raise _truncated(path) from None
        if not count:
            raise AudioError(f"{path} holds no audio: record or export it again.")
        if not guessed and count / rate < promised - _SLACK_SECONDS:
            raise _truncated(path)
        # WebM gives only the time at which the whole file ends.
        ends = container.duration if "webm" in container.format.name and len(container.streams) == 1 else None
        if ends and (frame.time or 0) + frame.samples / rate < ends / av.time_base - _SLACK_SECONDS:
            raise _truncated(path)
        yield from ((_finite(each), rate) for each in planar.resample(None))


def _finite(frame: av.AudioFrame) -> Samples:
    return np.nan_to_num(np.asarray(frame.to_ndarray(), dtype=np.float32), posinf=1.0, neginf=-1.0)


def _mono(blocks: Iterator[tuple[Samples, int]], channel: int | None = None) -> tuple[list[Samples], int | None]:
    """One `channel`, or the mean of all, in parts at `RATE`.

    With them comes the channel to take instead, if a dead or inverted one has weakened the mean.
    """
    parts: list[Samples] = []
    resampler, energy, energies = None, 0.0, np.zeros(1)
    for block, rate in blocks:
        mono = block.mean(axis=0) if channel is None else block[channel]
        energy, energies = energy + np.square(mono).sum(), energies + np.square(block).sum(axis=1)
        if rate != RATE:
            resampler = resampler or soxr.ResampleStream(rate, RATE, 1)
        parts.append(resampler.resample_chunk(mono) if resampler else mono.copy())
    if resampler:
        parts.append(resampler.resample_chunk(np.zeros(0, dtype=np.float32), last=True))
    return parts, None if energy >= 0.4 * energies.max() else int(energies.argmax())
