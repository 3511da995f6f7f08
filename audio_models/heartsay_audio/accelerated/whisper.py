"""Whisper's `Engine` in PyTorch. Callers who speak at once are encoded together, and decoded in step."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor

from heartsay_audio import ModelLoadError, Samples, first_line
from heartsay_audio.accelerated.batching import MOST_ROWS, ROWS, Batcher, padded
from heartsay_audio.accelerated.checkpoint import Checkpoint
from heartsay_audio.accelerated.device import Replayed, on_thread, uses_graphs
from heartsay_audio.accelerated.whisper_network import WhisperNetwork
from heartsay_audio.spectrum import whisper_mel
from heartsay_audio.stt import MOST_PROMPT, Decoding, States

# The encoder frames to which a window is padded. The first holds a turn of 6 s with its silence, and the last 30 s.
WINDOWS = (512, 768, 1024, 1500)


def _stacked(arrays: Sequence[States]) -> tuple[States, NDArray[np.int64]]:
    """Arrays with a row for each frame as one batch, and the number of frames of each."""
    rows = padded(arrays)
    frames = np.array([len(each) for each in rows], dtype=np.int64)
    batch = np.zeros(
        (len(rows), next(size for size in WINDOWS if size >= frames.max()), *rows[0].shape[1:]), np.float32
    )
    for row, each in zip(batch, rows, strict=True):
        row[: len(each)] = each
    return batch, frames


class TorchEngine:
    """One Whisper, pinned to English. `generation` is its `generation_config.json`. Safe to share between threads."""

    def __init__(self, network: WhisperNetwork, tokenizer: Tokenizer, generation: Mapping[str, Any]) -> None:
        self.network, self.tokenizer = network, tokenizer
        self.compute_type = str(network.dtype).removeprefix("torch.")
        self._end, self._earlier = generation["eos_token_id"], generation["prev_sot_token_id"]
        self._languages: dict[str, int] = generation["lang_to_id"] if generation["is_multilingual"] else {}
        task = [self._languages["<|en|>"], generation["task_to_id"]["transcribe"]] if self._languages else []
        self.start: list[int] = [generation["decoder_start_token_id"], *task, generation["no_timestamps_token_id"]]
        """The tokens that a transcript follows."""
        self._no_speech = generation["no_timestamps_token_id"] - 1
        on_thread(self._allocate, generation["suppress_tokens"], generation["begin_suppress_tokens"])
        self._encoded = Replayed(self._encode_tensors, network.device)
        self._opened = Replayed(self._open_tensors, network.device)
        self._stepped = Replayed(self._step_tensors, network.device)
        self._encoder, self._decoder = Batcher(self._encode_batch), Batcher(self._decode_batch)

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        """The checkpoint in `folder`, as the hub has it. Raises `ModelLoadError` if it does not run on `device`."""
        try:
            weights = Checkpoint(folder)
            config, generation = (json.loads((folder / f"{x}config.json").read_bytes()) for x in ("", "generation_"))
            network = on_thread(WhisperNetwork, config, weights, torch.device(device))
            engine = cls(network, Tokenizer.from_file(str(folder / "tokenizer.json")), generation)
            engine.warm_up()
        except Exception as error:  # these libraries have no common error type
            cause = first_line(error)
            raise ModelLoadError(f"{folder} does not load on {device} ({cause}): run `heartsay doctor`.") from error
        return engine

    def warm_up(self) -> None:
        """Capture the graphs for one caller at any length, and for several with short turns."""
        if not uses_graphs(self.network.device):
            return
        for rows, frames in [*((1, each) for each in WINDOWS), *((each, WINDOWS[0]) for each in ROWS[1:])]:
            mel = np.zeros((frames, 2, self.network.bands), np.float32)
            on_thread(self._decode_batch, [(states, 2) for states in on_thread(self._encode_batch, [mel] * rows)])

    def encode(self, window: Samples) -> States:
        return self._encoder(whisper_mel(window, self.network.bands).T.reshape(-1, 2, self.network.bands))

    def decode(self, states: States, limit: int) -> Decoding:
        return self._decoder((states, min(limit, self.network.most_tokens // 2)))

    def english(self, states: States) -> float:
        if not self._languages:
            return 1.0
        logits = on_thread(lambda: self.logits(states, [self.start[:1]])[0, 0].cpu())
        return float(logits[[*self._languages.values()]].softmax(0)[[*self._languages].index("<|en|>")])

    def scores(self, texts: Sequence[str], states: States, prompt: str = "") -> list[NDArray[np.float64]]:
        before = [self._earlier, *self._tokens(prompt)[:MOST_PROMPT], *self.start] if prompt else self.start
        tokens = [self._tokens(text) for text in texts]
        longest = max(map(len, tokens))
        rows = [[*before, *each, *[0] * (longest - len(each))] for each in tokens]

        def scored() -> Tensor:
            words = self.logits(states, rows)[:, len(before) - 1 : -1, : self._end].log_softmax(2)
            chosen = torch.tensor(rows, device=self.network.device)[:, len(before) :, None].clamp(max=self._end - 1)
            return words.gather(2, chosen)[..., 0].cpu()

        return [row[: len(each)] for row, each in zip(on_thread(scored).double().numpy(), tokens, strict=True)]

    def logits(self, states: States, rows: list[list[int]]) -> Tensor:
        """What follows each token of each row, as the words of this audio. For the GPU's thread."""
        network, device = self.network, self.network.device
        tokens, heard = torch.tensor(rows, device=device), network.cache(1, len(states))
        network.listen(torch.tensor(states[None], device=device), heard)
        positions, frames = torch.arange(tokens.shape[1], device=device), torch.tensor([len(states)], device=device)
        return network.decode(
            tokens, positions, network.cache(*tokens.shape), heard.expand(-1, len(rows), -1, -1), frames
        )

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(" " + text, add_special_tokens=False).ids)

    def _allocate(self, never: list[int], not_first: list[int]) -> None:
        network = self.network
        self._said = network.cache(MOST_ROWS, network.most_tokens)
        self._heard = network.cache(MOST_ROWS, network.most_frames)
        self._start = torch.tensor([self.start], device=network.device)
        self._never = torch.tensor(never, dtype=torch.int64, device=network.device)
        self._not_first = torch.tensor(never + not_first, dtype=torch.int64, device=network.device)

    def _encode_batch(self, mels: list[States]) -> list[States]:
        """Each is (frames, 2, bands)."""
        (states,) = self._encoded(*_stacked(mels))
        return [row[: len(mel)] for row, mel in zip(states, mels, strict=False)]

    def _decode_batch(self, jobs: list[tuple[States, int]]) -> list[Decoding]:
        states, frames = _stacked([each for each, _ in jobs])
        chosen, scores, no_speech = self._opened(states, frames)
        said: list[list[int]] = [[] for _ in jobs]
        totals, going, position = np.zeros(len(jobs)), set(range(len(jobs))), len(self.start)
        while True:
            for row in sorted(going):
                totals[row] += scores[row]
                if chosen[row] != self._end:
                    said[row].append(int(chosen[row]))
                if chosen[row] == self._end or len(said[row]) >= jobs[row][1]:
                    going.remove(row)
            if not going:
                break
            chosen, scores = self._stepped(chosen, np.array([position], np.int64), frames, window=states.shape[1])
            position += 1
        if not np.isfinite(totals).all():
            raise FloatingPointError(f"Whisper's scores are not numbers in {self.compute_type}")
        texts = [self.tokenizer.decode([token for token in each if token < self._end]).strip() for each in said]
        return [
            Decoding(text, len(tokens), float(total / max(len(tokens), 1)), float(silent))
            for text, tokens, total, silent in zip(texts, said, totals, no_speech, strict=False)
        ]

    def _encode_tensors(self, mel: Tensor, frames: Tensor) -> tuple[Tensor]:
        return (self.network.encode(mel.flatten(1, 2).transpose(1, 2), frames).float(),)

    def _open_tensors(self, states: Tensor, frames: Tensor) -> tuple[Tensor, ...]:
        rows, window, _ = states.shape
        self.network.listen(states, heard := self._heard[:, :rows, :window])
        positions = torch.arange(len(self.start), device=states.device)
        logits = self.network.decode(self._start.expand(rows, -1), positions, self._said[:, :rows], heard, frames)
        return *self._likeliest(logits, self._not_first), logits[:, 0].softmax(1)[:, self._no_speech]

    def _step_tensors(self, tokens: Tensor, position: Tensor, frames: Tensor, *, window: int) -> tuple[Tensor, ...]:
        said, heard = self._said[:, : len(tokens)], self._heard[:, : len(tokens), :window]
        return self._likeliest(self.network.decode(tokens[:, None], position, said, heard, frames), self._never)

    def _likeliest(self, logits: Tensor, suppressed: Tensor) -> tuple[Tensor, Tensor]:
        scores, tokens = logits[:, -1].index_fill(1, suppressed, -torch.inf).log_softmax(1).max(1)
        return tokens, scores
