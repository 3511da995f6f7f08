"""A runtime of fakes for a room's worker. `python room_fakes.py ARGS` is `heartsay ARGS` on it."""

import sys

import numpy as np

from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import CHECKS, PromptMemory
from heartsay.memory import KeywordJudge
from heartsay.runtime import Runtime
from memory_fakes import WordEmbedder, feel
from voice_fakes import LevelAnalyzer


class WhistlingSpeaker:
    """A short tone for any clause. A steady level would not survive Opus."""

    rate = 24_000

    def speak(self, text, delivery=None):
        return np.sin(np.arange(self.rate // 5) * 0.2, dtype=np.float32) / 2


class FakeRuntime(Runtime):
    def __init__(self, settings, progress=None):
        super().__init__(settings)
        self.perceiver, self.llm, self.analyzer, self.speaker = (
            PERCEIVER,
            ScriptedLlm(),
            LevelAnalyzer(),
            WhistlingSpeaker(),
        )
        self.fact_checks, self.judge = CHECKS, KeywordJudge()
        self.memory = PromptMemory.open(settings.data_dir, WordEmbedder(), settings.memory, feel=feel)


if __name__ == "__main__":
    import heartsay.cli
    import heartsay.runtime

    heartsay.runtime.Runtime = FakeRuntime
    sys.exit(heartsay.cli.main())
