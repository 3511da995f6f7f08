"""Stand-ins for the audio models, and a transport on a simulated clock. A word is a stretch of one steady level."""

import asyncio
import io
from itertools import groupby

import numpy as np
import soundfile

from heartsay.voice import SpeechSegment
from heartsay.voice.heads import Change
from heartsay.voice.transports import RECORDING_RATE
from heartsay_audio import RATE
from heartsay_lab.speech.stepped import SteppedTransport

WORD_SECONDS = 0.3
STEP = 0.005
NOISE = "~"
"""A sound that passes for speech, and has no words."""
DOUBTS = {"mumble": "unclear", "wunderbar": "not_english"}
"""Words that put their whole segment in doubt."""


def silence(seconds):
    return np.zeros(int(seconds * RATE), dtype=np.float32)


def wav(audio):
    soundfile.write(file := io.BytesIO(), audio, RATE, format="WAV")
    return file.getvalue()


class LevelAnalyzer:
    def __init__(self):
        self.vad = self.heads = self
        self.vocabulary = []
        self.failing = False
        self.names_given = []

    def speech(self, text):
        self.vocabulary += [word for word in dict.fromkeys(text.split()) if word not in self.vocabulary]
        levels = [(self.vocabulary.index(word) + 10) * STEP for word in text.split()]
        return np.repeat(np.array(levels, dtype=np.float32), int(WORD_SECONDS * RATE))

    def stream(self):
        return self

    def is_speech(self, window):
        return window.max() > STEP

    def is_unfinished(self, text):
        return text.endswith((" with", " and"))

    def changes_asked(self, text):
        return frozenset(change for change in Change if f"{change} please" in text.lower())

    def warm_up(self):
        pass

    def transcribe(self, audio):
        if self.failing:
            raise RuntimeError("no model")
        words = (self.vocabulary[level - 10] for level, _ in groupby(np.rint(audio / STEP).astype(int)) if level)
        return " ".join(word for word in words if word != NOISE)

    def analyze(self, audio, names=()):
        text, self.names_given = self.transcribe(audio), list(names)
        return SpeechSegment(text, None, next((DOUBTS[word] for word in text.split() if word in DOUBTS), None))

    def analyze_recording(self, audio):
        return [segment] if (segment := self.analyze(audio)).text else []

    def voice_emotion(self, segments, baseline):
        return None

    def updated_baseline(self, segments, baseline):
        return (baseline or b"") + b"."


class HummingSpeaker:
    rate = RECORDING_RATE

    def __init__(self):
        self.said, self.deliveries = [], []

    def speak(self, text, delivery=None):
        self.said.append(text)
        self.deliveries.append(delivery)
        return np.full(int(len(text.split()) * WORD_SECONDS * self.rate), 0.5, dtype=np.float32)


class SimulatedTransport(SteppedTransport):
    def fall_silent(self):
        self._waiting.clear()

    async def finish(self):
        await self.run(until=lambda: not self.speaking)
        await self.run(0.3)
        await self.run(until=self._call.is_idle)
        for _ in range(6000):
            if self._call.is_idle():
                return
            await asyncio.sleep(0.01)
        raise AssertionError("The call is stuck.")

    @property
    def seconds_played(self):
        return [np.count_nonzero(np.concatenate(reply.blocks)) / self.output_rate for reply in self.replies]
