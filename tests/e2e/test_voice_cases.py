"""Faults that other voice agents have had, with real hearing and a real voice, a scripted LLM and a simulated clock."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from livekit import rtc

from heartsay.config import load_settings
from heartsay.runtime import Runtime
from heartsay.voice import words_of
from heartsay.voice.agent import StreamingStt
from heartsay.voice.frames import to_frame
from heartsay_audio import RATE
from heartsay_audio.files import read_audio, resample
from heartsay_lab.speed.clips import recorded
from heartsay_lab.speed.strain import with_noise
from heartsay_lab.speed.wer import word_error_rate, words
from voice_fakes import SimulatedTransport, silence

SOUP = (
    "Crusty bread goes well with it, and so does a sharp cheese or a plain green salad. "
    "Some people like a spoon of cream on top, with black pepper and a few fresh chives from the garden."
)


@pytest.fixture(scope="module")
def clips(models, data):
    """Real speech, nearest to 4 s first."""
    return sorted(recorded(models, [data / "read_speech"]), key=lambda clip: abs(clip.seconds - 4))


@pytest.fixture
def dial(runtime, script):
    @asynccontextmanager
    async def connect(*replies):
        it = SimpleNamespace(llm=script(*replies), turns=[])
        it.call = runtime.call(it.turns.append)
        it.call.conversation.greeting()
        it.transport = SimulatedTransport(it.call)
        async with it.call.connected(it.transport):
            yield it

    return connect


async def turn(it, *audio):
    it.transport.queue(*audio)
    await it.transport.finish()


async def start_reply(it, question):
    it.transport.queue(question)
    await it.transport.run(until=lambda: it.transport.replies)
    await it.transport.run(1)


def noise(data, pattern):
    return read_audio(min((data / "noise").glob(pattern)))


async def test_silence_and_noise_make_no_turn_but_thank_you_does(dial, say, data, runtime):
    sounds = [np.resize(noise(data, name), 10 * RATE) for name in ("rain-*", "kitchen.opus")]
    async with dial() as it:
        await turn(it, silence(10), *sounds, silence(1))
        assert (it.turns, it.llm.requests, it.transport.replies) == ([], [], [])
        assert it.call.conversation.profile.voice_baseline is None
        await turn(it, say("Thank you."))
        assert ["thank" in each.perception.transcript.lower() for each in it.turns] == [True]
        assert len(it.transport.replies) == 1


async def test_backchannels_do_not_end_a_reply(dial, say):
    async with dial(SOUP) as it:
        await start_reply(it, say("Tell me about soup."))
        asked = len(it.llm.requests)
        await turn(it, say("Uh-huh."), silence(2.5), say("Right."), silence(2.5), say("Sure."))
        assert [(each.reply, each.interrupted) for each in it.turns] == [(SOUP, False)]
        assert (len(it.transport.replies), len(it.llm.requests)) == (1, asked)


async def test_no_stop_ends_it_for_good(dial, say):
    async with dial(SOUP) as it:
        await start_reply(it, say("Tell me about soup."))
        await turn(it, say("No, stop."))
        assert [each.interrupted for each in it.turns] == [True, False]
        assert not any("cream" in each.reply for each in it.turns)


@pytest.mark.parametrize("answer", ["Yes.", "No."])
async def test_one_word_answers_a_question(dial, say, answer):
    async with dial("Shall I go on?", "Right you are.") as it:
        await turn(it, say("Read to me."))
        await turn(it, say(answer))
        assert [words(answer)[0] in words(each.perception.transcript) for each in it.turns[1:]] == [True]
        assert len(it.transport.replies) == 2


@pytest.mark.parametrize("sound", ["person_sneeze-*", "dog_bark-*"])
@pytest.mark.parametrize("during", [False, True], ids=["before", "during"])
async def test_a_noise_does_not_cancel_the_reply(dial, say, data, sound, during):
    question, noisy = say("What goes well with leek soup?"), noise(data, sound)
    noisy = noisy[np.flatnonzero(np.abs(noisy) > 0.02 * np.abs(noisy).max())[0] :]
    async with dial(SOUP) as it:
        if during:
            await start_reply(it, question)
        await turn(it, *([] if during else [question]), noisy)
        assert [(each.reply, each.interrupted) for each in it.turns] == [(SOUP, False)]
        assert len(it.transport.replies) == 1


async def test_a_line_without_words_plays_nothing(dial):
    async with dial() as it:
        for text in ("", "   ", "?!"):
            await it.call.announce(text)
            await it.transport.finish()
        assert (it.transport.replies, it.call.session.agent_state) == ([], "listening")


def test_noise_makes_no_phrase_loop(models, data, clips):
    kitchen = noise(data, "kitchen.opus")
    for at, clip in enumerate(clips[:4]):
        heard = words(models.whisper.transcribe(with_noise(clip.audio, kitchen[at * 5 * RATE :])).text)
        phrases = list(zip(heard, heard[1:], heard[2:], strict=False))
        assert all(phrases.count(phrase) < 3 for phrase in phrases), heard
        assert len(heard) <= 2 * len(words(clip.text))


async def through_a_call(audio, rate, channels):
    """What the turn detector is given when a transport's frames arrive at this rate."""
    got, size = [], rate // 100
    stream = StreamingStt(lambda samples, now: got.append(samples)).stream()
    for at in range(0, len(audio), size):
        mono = to_frame(audio[at : at + size], rate)
        stream.push_frame(rtc.AudioFrame(np.repeat(mono.data, channels).tobytes(), rate, channels, len(mono.data)))
    stream.end_input()
    assert [event async for event in stream] == []
    await stream.aclose()
    return np.concatenate(got)


@pytest.fixture(scope="module")
def passage(models, clips):
    """Enough words that one or two misheard by chance are not ten points."""
    audio = np.concatenate([np.pad(clip.audio, RATE // 2) for clip in clips[:4]])
    text = " ".join(clip.text for clip in clips[:4])
    return audio, text, word_error_rate([text], [words_of(models.analyzer.analyze_recording(audio))])


@pytest.mark.parametrize(
    ("way", "rate", "channels"), [("file", 8000, 1), ("file", 44_100, 1), ("file", 48_000, 2), ("call", 48_000, 2)]
)
def test_any_sample_rate_is_heard_alike(models, passage, tmp_path, way, rate, channels):
    usual, text, usual_errors = passage
    if way == "file":
        soundfile.write(tmp_path / "clip.wav", np.tile(resample(usual, RATE, rate)[:, None], channels), rate)
        audio = read_audio(tmp_path / "clip.wav")
    else:
        audio = asyncio.run(through_a_call(resample(usual, RATE, rate), rate, channels))
    assert audio.shape == (pytest.approx(len(usual), abs=RATE // 100),)
    ours, theirs = (models.analyzer.vad.segments(each) for each in (audio, usual))
    assert (ours[0][0], ours[-1][1]) == pytest.approx((theirs[0][0], theirs[-1][1]), abs=0.15 * RATE)
    errors = word_error_rate([text], [words_of(models.analyzer.analyze_recording(audio))])
    assert errors <= usual_errors + 0.1


def test_voice_emotion_is_the_same_with_another_asr_model(models, say, tmp_path):
    said = "I would like to talk about my week, because it has been a long one."
    with Runtime(load_settings(None, {"data_dir": tmp_path, "asr.model": "openai/whisper-tiny"})) as other:
        parts = other.analyzer.analyze_recording(say(said))
        assert (other.whisper.name, other.voice_encoder.name) == ("openai/whisper-tiny", "openai/whisper-base")
        assert word_error_rate([said], [words_of(parts)]) < 0.3
        usual = models.analyzer.voice_emotion(models.analyzer.analyze_recording(say(said)), None)
        assert other.analyzer.voice_emotion(parts, None).scores == pytest.approx(usual.scores, abs=0.01)
