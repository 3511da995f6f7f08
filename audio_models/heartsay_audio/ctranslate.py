"""Whisper's `Engine` on the CPU: CTranslate2, through faster-whisper."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from numpy.typing import NDArray

from heartsay_audio import ModelLoadError, Samples, first_line
from heartsay_audio.stt import MOST_PROMPT, Decoding, States


class CTranslateEngine:
    """A converted Whisper, pinned to English. Raises `ModelLoadError` if `folder` does not load."""

    def __init__(self, folder: Path, *, threads: int = 0) -> None:
        try:
            self.model = WhisperModel(
                str(folder), device="cpu", compute_type="int8", cpu_threads=threads, local_files_only=True
            )
        except Exception as error:  # CTranslate2 and tokenizers raise no common type
            cause = first_line(error)
            raise ModelLoadError(f"{folder} does not load on cpu ({cause}): delete it and fetch it again.") from error
        self.tokenizer, self.compute_type = self.model.hf_tokenizer, str(self.model.model.compute_type)
        self._english = Tokenizer(self.tokenizer, self.model.model.is_multilingual, task="transcribe", language="en")
        self._suppressed = list(get_suppressed_tokens(self._english, [-1]))

    def encode(self, window: Samples) -> States:
        mel = np.ascontiguousarray(self.model.feature_extractor(window, padding=0)[None])
        output = self.model.model.encode(ctranslate2.StorageView.from_array(mel))
        return np.array(output.to(ctranslate2.DataType.float32), dtype=np.float32).squeeze(0)

    def decode(self, states: States, limit: int) -> Decoding:
        result = self.model.model.generate(
            _batch(states),
            [self.model.get_prompt(self._english, [], without_timestamps=True)],
            beam_size=1,
            # CTranslate2 generates at most half of this.
            max_length=min(self.model.max_length, 2 * limit),
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed,
        )[0]
        tokens = result.sequences_ids[0]
        return Decoding(self._english.decode(tokens).strip(), len(tokens), result.scores[0], result.no_speech_prob)

    def english(self, states: States) -> float:
        if not self.model.model.is_multilingual:
            return 1.0
        return float(dict(self.model.model.detect_language(_batch(states))[0])["<|en|>"])

    def scores(self, texts: Sequence[str], states: States, prompt: str = "") -> list[NDArray[np.float64]]:
        before = self._english.encode(" " + prompt)[:MOST_PROMPT] if prompt else []
        start = self.model.get_prompt(self._english, before)
        tokens = [self._english.encode(" " + text) for text in texts]
        # Only the probabilities are wanted, so the alignment is given few frames to work on.
        results = self.model.model.align(_batch(states, len(texts)), start, tokens, 40, median_filter_width=1)
        return [np.log(np.maximum(each.text_token_probs, 1e-30)) for each in results]


def _batch(states: States, size: int = 1) -> ctranslate2.StorageView:
    return ctranslate2.StorageView.from_array(np.repeat(states[None], size, axis=0))
