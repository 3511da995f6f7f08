"""The two decoders. They choose the same tokens, but for rounding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import ctranslate2
import numpy as np
import onnxruntime
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from numpy.typing import NDArray

from heartsay_audio.decoding.graphs import HEAD, audio_graph, layer_count, token_graph
from heartsay_audio.decoding.weights import Weights, quantised

# Where the words have left the guess, it is picked up again this near, and followed this far in one pass.
NEAR = 4
AHEAD_AFTER_A_MISS = 12

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]
    log_probability: float
    """For each token, on average."""
    no_speech: float


class Decoder(Protocol):
    def decode(self, states: Floats, prompt: list[int], limit: int, guess: Sequence[int]) -> Decoded:
        """At most `limit` tokens. `guess` only changes how long that takes."""


class PlainDecoder:
    """CTranslate2's own, a token at a time."""

    def __init__(self, model: WhisperModel, tokenizer: Tokenizer) -> None:
        self._model, self._suppressed = model, list(get_suppressed_tokens(tokenizer, [-1]))

    def decode(self, states: Floats, prompt: list[int], limit: int, guess: Sequence[int]) -> Decoded:
        result = self._model.model.generate(
            ctranslate2.StorageView.from_array(states[None]),
            [prompt],
            beam_size=1,
            # CTranslate2 generates at most half of this.
            max_length=min(self._model.max_length, 2 * max(limit, len(prompt))),
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed,
        )[0]
        return Decoded(result.sequences_ids[0], result.scores[0], result.no_speech_prob)


def guessed(said: Sequence[int], guess: Sequence[int]) -> list[int]:
    """The tokens of `guess` that seem to come after those `said`."""
    if not said:
        return list(guess)
    for at in sorted(range(len(said) - 1 - NEAR, len(said) + NEAR), key=lambda at: abs(at - len(said) + 1)):
        if 0 <= at < len(guess) and guess[at] == said[-1]:
            return list(guess[at + 1 : at + 1 + AHEAD_AFTER_A_MISS])
    return []


def _log_share(logits: Floats, token: int) -> float:
    top = logits.max()
    return float(logits[token] - top - np.log(np.exp(logits - top).sum()))


class GuessingDecoder:
    """On ONNX Runtime. A pass reads the guess too, and keeps as much of it as would have been chosen anyway."""

    def __init__(self, weights: Weights, tokenizer: Tokenizer, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # A pool that spins after its work would take a core from the LLM.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._audio, self._tokens = (
            onnxruntime.InferenceSession(graph(weights), options, ["CPUExecutionProvider"])
            for graph in (audio_graph, token_graph)
        )
        # A session keeps its graph's bytes only to start again on another provider.
        self._audio._model_bytes = self._tokens._model_bytes = None
        self._embeddings, self._steps = quantised(weights, "embeddings")
        self._positions = weights["position_encodings/encodings"].astype(np.float32)
        self._layers, self._tokenizer = layer_count(weights), tokenizer
        self._suppressed = list(get_suppressed_tokens(tokenizer, [-1]))
        self._not_first = [*tokenizer.encode(" "), tokenizer.eot]

    def decode(self, states: Floats, prompt: list[int], limit: int, guess: Sequence[int]) -> Decoded:
        audio = {f"audio{at}": each for at, each in enumerate(self._audio.run(None, {"states": states}))}
        heads = self._embeddings.shape[1] // HEAD
        past = [np.zeros((heads, HEAD, 0), np.float32), np.zeros((heads, 0, HEAD), np.float32)] * self._layers
        limit = min(limit, len(self._positions) - len(prompt))
        said: list[int] = []
        total = no_speech = 0.0
        while len(said) < limit:
            new, ahead = said[-1:] or prompt, guessed(said, guess)[: limit - len(said) - 1]
            rows = list(range(len(new) - 1, len(new) + len(ahead)))
            # Whether there is any speech is read at the start-of-transcript token.
            rows += [] if said else [prompt.index(self._tokenizer.sot)]
            logits, *past = self._pass(new + ahead, rows, len(prompt) + len(said) - len(new), past, audio)
            if not said:
                no_speech = float(np.exp(_log_share(logits[-1], self._tokenizer.no_speech)))
                logits[0, self._not_first] = -np.inf
            logits[:, self._suppressed] = -np.inf
            for row, expected in zip(logits, [*ahead, None], strict=False):
                token = int(row.argmax())
                total += _log_share(row, token)
                if token == self._tokenizer.eot:
                    return Decoded(said, total / len(said), no_speech)
                said.append(token)
                if token != expected:
                    break
        return Decoded(said, total / max(1, len(said)), no_speech)

    def _pass(
        self, tokens: list[int], rows: list[int], start: int, past: list[Floats], audio: dict[str, Floats]
    ) -> list[Floats]:
        """Read tokens from position `start`, forgetting whatever was read from there on before."""
        end = start + len(tokens)
        feed = {
            "tokens": self._embeddings[tokens] * self._steps[tokens, None] + self._positions[start:end],
            "mask": np.triu(np.full((len(tokens), end), -np.inf, np.float32), start + 1),
            "rows": np.array(rows, np.int64),
        }
        for at, each in enumerate(past):
            feed[f"past{at}"] = np.ascontiguousarray(each[:, :start] if at % 2 else each[:, :, :start])
        return list(self._tokens.run(None, feed | audio))
