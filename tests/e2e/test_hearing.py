"""The audio models on real sound. Tests of public recordings are skipped where those are absent."""

import csv
import re
import statistics

import jellyfish
import numpy as np
import onnxruntime
import pytest

from heartsay.models import Kind, asset_for
from heartsay.voice import words_of
from heartsay_audio import RATE
from heartsay_audio.files import read_audio, resample
from heartsay_audio.tts import PiperSpeaker
from heartsay_audio.vad import WINDOW
from heartsay_lab.speed.wer import read_manifest, word_error_rate, words

SENTENCE = "I would like to talk about my week, because it has been a long one."
TAKES = 7


def hear(models, audio):
    return words_of(models.analyzer.analyze_recording(audio))


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a,
        lambda a: a * 0.01,
        lambda a: np.clip(a * 6, -1, 1),
        lambda a: resample(resample(a, RATE, 8000), 8000),
    ],
    ids=["clean", "quiet", "clipped", "telephone"],
)
def test_speech_is_heard_as_people_record_it(models, say, change):
    assert word_error_rate([SENTENCE], [hear(models, change(say(SENTENCE)))]) < 0.15


def test_a_minute_of_speech_is_heard_whole(models, say):
    things = ["apples", "windows", "horses", "letters", "gardens", "rivers", "bottles", "pictures", "doctors", "trains"]
    text = " ".join(
        f"After that we talked for a very long time about {thing}, which surprised everyone." for thing in things
    )
    assert word_error_rate([text], [hear(models, say(text))]) < 0.1


def test_silence_has_no_words_but_thank_you_does(models, say):
    assert hear(models, np.zeros(10 * RATE, dtype=np.float32)) == ""
    assert "thank you" in hear(models, say("Thank you.")).lower()


def test_noises_have_no_words(models, data):
    heard = {path.name: hear(models, read_audio(path)[: 60 * RATE]) for path in (data / "noise").glob("*.opus")}
    assert {name: text for name, text in heard.items() if text} == {}


def test_two_streams_do_not_disturb_each_other(models, say):
    clips = [say(SENTENCE)[: 90 * WINDOW], np.pad(say("Yes."), (RATE, 3 * RATE))[: 90 * WINDOW]]
    windows = [clip.reshape(-1, WINDOW) for clip in clips]
    alone = [list(map(models.analyzer.vad.stream().is_speech, each)) for each in windows]
    one, two = models.analyzer.vad.stream(), models.analyzer.vad.stream()
    together = [(one.is_speech(a), two.is_speech(b)) for a, b in zip(*windows, strict=True)]
    assert alone[0] != alone[1]
    assert together == list(zip(*alone, strict=True))


def test_every_utterance_in_five_minutes_of_rain_is_found(models, data):
    speech, rain = read_audio(read_manifest(data / "read_speech")[2][0]), read_audio(next(data.glob("noise/rain-*")))
    period = len(speech) + len(rain)
    count = 300 * RATE // period + 1
    found = models.analyzer.vad.segments(np.tile(np.concatenate([speech, rain]), count))
    assert {(start + end) // 2 // period for start, end in found} == set(range(count))


def test_the_same_words_in_an_angry_and_a_calm_voice(runtime, any_llm, data):
    rows = list(csv.DictReader((data / "voice_emotion" / "manifest.csv").read_text().splitlines()))
    conversation, usual = runtime.conversation(), {}
    for label in ("angry", "calm"):
        readings = []
        for path in [row["path"] for row in rows if row["corpus"] == "ravdess" and row["label"] == label][::16]:
            parts = runtime.analyzer.analyze_recording(read_audio(data / "voice_emotion" / path))
            plan = conversation.plan("Dogs are sitting by the door.", runtime.analyzer.voice_emotion(parts, None))
            readings.append((plan.context.perception.emotion.family, plan.policy.tone))
        usual[label] = statistics.mode(readings)
    assert usual == {"angry": ("anger", "steady"), "calm": ("neutral", "warm")}


@pytest.mark.parametrize("text", ["Okay.", "Morning, Ines."])
def test_tiny_replies_can_be_understood(models, text):
    """Piper never says a text the same way twice, and a name has many spellings: most takes must sound right."""

    def sounds(said):
        """Consonants alone, so that "Ines", "in ease" and "in knees" are one."""
        consonants = re.sub("[AEIOU]", "", "".join(map(jellyfish.metaphone, words(said))))
        return re.sub(r"(.)\1+", r"\1", consonants)

    # A session that is opened after this gives the same takes on every run.
    onnxruntime.set_seed(1)
    speaker = PiperSpeaker(models.models.ready(asset_for(Kind.VOICE, models.settings.tts.voice)), threads=1)
    takes = (resample(speaker.speak(text), speaker.rate) for _ in range(TAKES))
    heard = [hear(models, take) for take in takes]
    slips = [jellyfish.levenshtein_distance(sounds(each), sounds(text)) for each in heard]
    assert statistics.median(slips) <= len(sounds(text)) // 5, heard


@pytest.mark.parametrize("text", ["", "   ", "?!"])
def test_no_words_give_no_audio(models, text):
    assert len(models.speaker.speak(text)) == 0


def test_an_ellipsis_is_a_pause(models):
    audio = models.speaker.speak("Well... Mrs Adair paid $14 back in 1987.")
    sound = np.flatnonzero(audio[: models.speaker.rate * 2])
    assert np.diff(sound).max() >= 0.2 * models.speaker.rate
