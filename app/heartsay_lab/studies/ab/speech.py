"""Spoken mode: the person's words pass through a second voice, Whisper and voice emotion, and replies through Piper."""

from pathlib import Path

import numpy as np
import soundfile

from heartsay.perception import Reading
from heartsay.runtime import Runtime
from heartsay_audio import RATE, Samples
from heartsay_lab.harness import FailedError

GAP = np.zeros(RATE // 2, np.float32)


class SpokenTurns:
    """One conversation's audio, and the speaker's baseline as it grows."""

    def __init__(self, runtime: Runtime) -> None:
        self._analyzer, self._speaker, self._person = runtime.analyzer, runtime.speaker, runtime.sample_speaker()
        self._baseline: bytes | None = None
        self._recording: list[Samples] = []

    def hear(self, words: str) -> tuple[str, Reading]:
        """The transcript and voice emotion of the words when spoken. Raises `FailedError` if none is heard."""
        from heartsay.voice import words_of

        parts = self._analyzer.analyze_recording(self._record(self._person.speak(words), self._person.rate))
        if not parts:
            raise FailedError("malformed", "no words were heard in the person's turn", words)
        tone = self._analyzer.voice_emotion(parts, self._baseline)
        self._baseline = self._analyzer.updated_baseline(parts, self._baseline)
        return words_of(parts), tone

    def answer(self, reply: str) -> None:
        """Add a reply to the recording."""
        self._record(self._speaker.speak(reply), self._speaker.rate)

    def save(self, path: Path) -> None:
        """Write the whole recording as a WAV file."""
        path.parent.mkdir(exist_ok=True)
        soundfile.write(path, np.concatenate(self._recording), RATE)

    def _record(self, audio: Samples, rate: int) -> Samples:
        from heartsay_audio.files import resample

        self._recording.append(np.concatenate([GAP, resample(audio, rate), GAP]))
        return self._recording[-1]
