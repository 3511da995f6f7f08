"""The time from the end of a turn to its first audio, for callers who all stop speaking at the same moment."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Event
from time import perf_counter
from typing import Any

import numpy as np
import torch
from transformers import GenerationMixin

from heartsay.llm import Chat, Message, Request
from heartsay.llm.sampling import TOP_K
from heartsay_audio import RATE
from heartsay_audio.accelerated.device import on_thread
from heartsay_audio.spectrum import whisper_mel
from heartsay_audio.stt import MAX_SECONDS
from heartsay_lab.speed.synthetic.models import TEMPERATURE, TRANSCRIPT_TOKENS, Stages

SPEECH_SECONDS = 4
# The instructions, the profile and the conversation so far; then the turn with its memories and note.
KNOWN_TOKENS, NEW_TOKENS = 900, 50
# A first clause of about six words, and two seconds of its speech.
CLAUSE_TOKENS, CLAUSE_PHONEMES, PHONEME_FRAMES = 8, 80, 2
LENGTHS = {
    "speech_seconds": SPEECH_SECONDS,
    "transcript_tokens": TRANSCRIPT_TOKENS,
    "known_tokens": KNOWN_TOKENS,
    "new_tokens": NEW_TOKENS,
    "clause_tokens": CLAUSE_TOKENS,
    "clause_frames": CLAUSE_PHONEMES * PHONEME_FRAMES,
}
# Rounds that are not counted, in which any graph that is still missing is captured.
WARM_ROUNDS = 2

_SPEECH = np.random.default_rng(0).normal(0, 0.1, SPEECH_SECONDS * RATE).astype(np.float32)
Times = tuple[float, float, float, float]
"""When the turn ended, and when its transcript, its first clause and that clause's audio were ready."""


def _rounds(stages: Stages, callers: int, turns: int) -> Iterator[list[list[Message]]]:
    """Each caller's prompt, for each round. Only its last message changes."""
    random = np.random.default_rng(0)

    def words(count: int) -> str:
        return " ".join(f"w{at}" for at in random.integers(stages.words, size=count))

    known = [Message("system", words(KNOWN_TOKENS)) for _ in range(callers)]
    for _ in range(WARM_ROUNDS + turns):
        yield [[each, Message("user", words(NEW_TOKENS))] for each in known]


def _speak(stages: Stages) -> float:
    sounds, _ = stages.voice.describe(np.arange(CLAUSE_PHONEMES, dtype=np.int64), 1)
    stages.voice.render(sounds.repeat(PHONEME_FRAMES, axis=1), 1)
    return perf_counter()


def _milliseconds(rounds: list[list[Times]]) -> dict[str, float]:
    """The medians over all callers, and the 95th percentile of the wait."""
    times = 1000 * np.concatenate(rounds[WARM_ROUNDS:])
    waits, parts = times[:, -1] - times[:, 0], np.median(np.diff(times), axis=0)
    figures = [np.median(waits), np.percentile(waits, 95), *parts]
    return {
        name: round(float(each), 1)
        for name, each in zip(("wait", "wait_p95", "stt", "llm", "tts"), figures, strict=True)
    }


def time_heartsay(stages: Stages, callers: int, turns: int) -> dict[str, float]:
    """Each caller has a thread and a chat, which has read the known part of its prompt, as in a call."""

    def turn(chat: Chat, messages: list[Message], ended: float) -> Times:
        stages.whisper.transcribe(_SPEECH)
        heard = perf_counter()
        if len(list(chat.stream(Request(messages, CLAUSE_TOKENS)))) != CLAUSE_TOKENS:
            raise RuntimeError("A reply ended early, so its time would be too short.")
        return ended, heard, perf_counter(), _speak(stages)

    rounds = []
    with ExitStack() as stack, ThreadPoolExecutor(callers) as threads:
        chats = [stack.enter_context(closing(stages.llm.chat())) for _ in range(callers)]
        for prompts in _rounds(stages, callers, turns):
            for chat, messages in zip(chats, prompts, strict=True):
                chat.prefill(messages[:-1], Event())
            rounds.append(list(threads.map(turn, chats, prompts, [perf_counter()] * callers)))
    return _milliseconds(rounds)


def time_transformers(stages: Stages, callers: int, turns: int) -> dict[str, float]:
    """One call of `generate` for each model, with all callers in its batch: a 30 s window, and the whole prompt.

    transformers has no Piper, so the voice is Heartsay's.
    """
    device, whisper = stages.device, stages.plain_whisper

    def transcribe() -> object:
        window = np.pad(_SPEECH, (0, MAX_SECONDS * RATE - len(_SPEECH)))
        mels = np.stack([whisper_mel(window, whisper.config.num_mel_bins) for _ in range(callers)])
        features = torch.tensor(mels).to(device, whisper.dtype)
        start = torch.tensor([stages.engine.start] * callers, device=device)
        # Whisper's own `generate` wraps this one, and needs the settings of a real checkpoint.
        generate: Any = GenerationMixin.generate
        return generate(whisper, features, decoder_input_ids=start, max_new_tokens=TRANSCRIPT_TOKENS).cpu()

    def reply(prompts: list[list[Message]]) -> object:
        tokens = torch.tensor([stages.llm.template.tokens(each) for each in prompts], device=device)
        sampling = {"do_sample": True, "temperature": TEMPERATURE, "top_k": TOP_K, "max_new_tokens": CLAUSE_TOKENS}
        return stages.plain_llm.generate(tokens, attention_mask=torch.ones_like(tokens), **sampling).cpu()

    rounds = []
    for prompts in _rounds(stages, callers, turns):
        ended = perf_counter()
        on_thread(transcribe)
        heard = perf_counter()
        on_thread(reply, prompts)
        written = perf_counter()
        rounds.append([(ended, heard, written, _speak(stages)) for _ in prompts])
    return _milliseconds(rounds)
