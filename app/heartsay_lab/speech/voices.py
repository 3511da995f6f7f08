"""How well Whisper understands each voice, and how much work the voice is."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_audio.files import resample
from heartsay_audio.vad import LEAD_IN, TAIL
from heartsay_lab.speech import SETS
from heartsay_lab.speech.turns import read_lines
from heartsay_lab.speed.wer import word_error_rate


def measure(runtime: Runtime, voices: Sequence[str], progress: Progress) -> Iterator[dict[str, Any]]:
    """Run `eval voices`: for each, its word error rate on `replies.txt`, and CPU seconds for a second of speech."""
    lines = read_lines(SETS / "replies.txt")
    for voice in voices:
        speaker, heard, work, seconds = runtime.speaker_for(voice), [], 0.0, 0.0
        for line in lines:
            started = time.process_time()
            audio = speaker.speak(line)
            work, seconds = work + time.process_time() - started, seconds + len(audio) / speaker.rate
            heard.append(runtime.whisper.transcribe(np.pad(resample(audio, speaker.rate), (LEAD_IN, TAIL))).text)
            progress(f"Listening to {voice}", len(heard), len(lines))
        errors = round(word_error_rate(lines, heard), 4)
        yield {"voice": voice, "word_error_rate": errors, "cpu_per_second": round(work / seconds, 2), "heard": heard}
