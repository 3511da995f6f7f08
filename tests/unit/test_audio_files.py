import io
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from heartsay_audio import RATE, AudioError
from heartsay_audio.files import decode_audio, read_audio, resample, write_audio
from heartsay_audio.stt import without_loops

CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "ogg": "libopus", "m4a": "aac", "webm": "libopus"}


def tone(rate, seconds=3):
    return (0.3 * np.sin(2 * np.pi * 440 * np.arange(seconds * rate) / rate)).astype(np.float32)


def encode(path, rate=48_000, layout="mono"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(CODECS[path.suffix[1:]], rate=rate, layout=layout)
        planes = np.tile(tone(rate), (2 if layout == "stereo" else 1, 1))
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def assert_is_the_tone(audio):
    assert len(audio) / RATE == pytest.approx(3, abs=0.1)
    assert np.abs(np.fft.rfft(audio)).argmax() * RATE / len(audio) == pytest.approx(440, abs=1)
    assert audio.std() == pytest.approx(0.3 / np.sqrt(2), rel=0.1)


@pytest.mark.parametrize("layout", ["mono", "stereo"])
@pytest.mark.parametrize(
    ("kind", "rate"),
    [("wav", 8000), ("wav", 96_000), ("flac", 44_100), ("mp3", 22_050), ("ogg", 48_000), ("m4a", 44_100)],
)
def test_every_format_gives_the_same_audio(tmp_path, kind, rate, layout):
    assert_is_the_tone(read_audio(encode(tmp_path / f"a.{kind}", rate, layout)))


@pytest.mark.parametrize("name", ["take:1 %d é.WAV", "no suffix", "wrong.mp3", "-dash.txt"])
def test_the_name_does_not_matter(tmp_path, name):
    assert_is_the_tone(read_audio(encode(tmp_path / "a.flac").rename(tmp_path / name)))


@pytest.mark.parametrize("other", [0, -1])
def test_a_dead_or_inverted_channel_does_not_weaken_the_sound(tmp_path, other):
    soundfile.write(tmp_path / "a.wav", np.stack([tone(RATE), other * tone(RATE)], axis=1), RATE)
    assert_is_the_tone(read_audio(tmp_path / "a.wav"))


def test_a_whole_webm_is_read(tmp_path):
    assert_is_the_tone(read_audio(encode(tmp_path / "a.webm")))


def test_floats_on_the_scale_of_integers_are_brought_into_range(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(RATE) * 32767, RATE, "FLOAT")
    assert_is_the_tone(0.3 * read_audio(tmp_path / "a.wav"))


def test_a_big_endian_wav_is_not_read_as_noise(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(RATE), RATE, endian="BIG")
    with pytest.raises(AudioError, match="big-endian"):
        read_audio(tmp_path / "a.wav")


def test_a_streamed_wav_has_no_length_and_is_whole(tmp_path):
    data = bytearray(encode(tmp_path / "a.wav").read_bytes())
    at = data.index(b"data") + 4
    data[at : at + 4] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(data)
    assert_is_the_tone(read_audio(tmp_path / "a.wav"))


@pytest.mark.parametrize("kind", CODECS)
def test_a_truncated_file_is_refused(tmp_path, kind):
    path = encode(tmp_path / f"a.{kind}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5])
    with pytest.raises(AudioError, match=r"truncated|cut short"):
        read_audio(path)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "does not exist"), (b"", "is empty"), (b"Dear diary\n" * 99, "not audio")]
)
def test_what_is_not_audio_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(AudioError, match=f"a.wav (is )?{cause.removeprefix('is ')}"):
        read_audio(tmp_path / "a.wav")


def test_a_playlist_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "list.wav").write_text(f"ffconcat version 1.0\nfile {encode(tmp_path / 'a.wav').name}\n")
    with pytest.raises(AudioError, match="not audio"):
        read_audio(tmp_path / "list.wav")


def test_length_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr("heartsay_audio.files.MAX_SECONDS", 2)
    with pytest.raises(AudioError, match="split it"):
        read_audio(encode(tmp_path / "a.wav"))


@pytest.mark.parametrize("others", [1, 0], ids=["alike", "dead"])
def test_case_long_recording(tmp_path, others):
    """Memory goes by the result, and not by the file's rate and channels. The blocks leave no seams."""
    sound = tone(48_000, seconds=60)
    soundfile.write(tmp_path / "a.wav", np.outer(sound, [others] * 5 + [1]), 48_000)
    tracemalloc.start()
    audio = read_audio(tmp_path / "a.wav")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < sound.nbytes * 6 / 3
    np.testing.assert_allclose(audio, resample(sound, 48_000), atol=1e-3)


def test_case_long_recording_past_the_limit_is_refused_from_its_header():
    soundfile.write(file := io.BytesIO(), tone(48_000, seconds=130), 48_000, format="WAV")
    read, sizes = file.read, []
    file.read = lambda size: sizes.append(size) or read(size)
    file.seek(0)
    with pytest.raises(AudioError, match="over 2 minutes"):
        decode_audio(file, "a.wav", 120)
    assert sum(sizes) < len(file.getvalue()) / 2


@pytest.mark.parametrize("kind", CODECS)
def test_a_file_that_is_as_long_as_the_limit_is_read(tmp_path, kind):
    with encode(tmp_path / f"a.{kind}").open("rb") as file:
        assert_is_the_tone(decode_audio(file, "a", 3))


@pytest.mark.parametrize("second", [(22_050, "mono"), (48_000, "stereo")])
def test_unlike_files_that_were_joined_are_refused(tmp_path, second):
    first, rest = encode(tmp_path / "a.mp3").read_bytes(), encode(tmp_path / "b.mp3", *second).read_bytes()
    (tmp_path / "a.mp3").write_bytes(first + rest[rest.index(b"\xff") :])
    with pytest.raises(AudioError, match="changes its sample rate or channels"):
        read_audio(tmp_path / "a.mp3")


def test_what_is_written_reads_back(tmp_path):
    write_audio(tmp_path / "a.wav", tone(24_000), 24_000)
    assert_is_the_tone(read_audio(tmp_path / "a.wav"))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("It is late. It is late. It is late. It is late.", "It is late."),
        ("No, no, no, I said so.", "No, no, no, I said so."),
    ],
)
def test_loops_are_removed_and_speech_is_kept(text, kept):
    assert without_loops(text) == kept
