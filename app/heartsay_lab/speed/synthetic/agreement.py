"""Whether the stages give on their device what the CPU gives in float32, from the same weights.

For Whisper and the LLM, the CPU runs transformers' models. For the voice, it runs Heartsay's own network.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from heartsay.llm.accelerated.slots import WIDTHS, Ask, Reader
from heartsay_audio import RATE
from heartsay_audio.accelerated.device import on_thread
from heartsay_audio.accelerated.vits import PHONEMES, TorchVoice
from heartsay_audio.accelerated.vits_network import VitsNetwork
from heartsay_audio.accelerated.whisper import TorchEngine
from heartsay_audio.spectrum import whisper_mel
from heartsay_audio.stt import MAX_SECONDS
from heartsay_lab.speed.synthetic.models import TRANSCRIPT_TOKENS, Stages

# Rounding is allowed this relative error, or this many times that of transformers on the same device.
LEAST_ALLOWED, TIMES_PLAIN = 0.02, 2
# A prompt that takes two passes, and then single tokens.
PROMPT_TOKENS, STEPS = WIDTHS[-1] + 20, 4

Check = dict[str, Any]


def agreement(stages: Stages) -> dict[str, Check]:
    """The relative error of each output. It leaves transformers' models on the CPU, so it comes after the timing."""
    return _llm(stages) | _whisper(stages) | _voice(stages)


def _error(found: ArrayLike, wanted: ArrayLike) -> float:
    return float(np.linalg.norm(np.subtract(found, wanted)) / np.linalg.norm(np.asarray(wanted)))


def _check(ours: ArrayLike, wanted: ArrayLike, plain: ArrayLike | None = None) -> Check:
    error = _error(ours, wanted)
    allowed = max(LEAST_ALLOWED, 0 if plain is None else TIMES_PLAIN * _error(plain, wanted))
    return {"error": round(error, 6), "allowed": round(allowed, 6), "agrees": error <= allowed}


def _against(ours: dict[str, Any], model: Any, outputs: Callable[[], list[torch.Tensor]]) -> dict[str, Check]:
    """`outputs` runs transformers' `model`: first where it is, and then on the CPU."""

    def arrays() -> list[ArrayLike]:
        return [each.float().cpu().numpy() for each in outputs()]

    plain = on_thread(arrays)
    on_thread(model.to, "cpu", torch.float32)
    return {name: _check(ours[name], *others) for name, *others in zip(ours, on_thread(arrays), plain, strict=True)}


def _llm(stages: Stages) -> dict[str, Check]:
    rows, model = np.random.default_rng(1).integers(stages.words, size=(2, PROMPT_TOKENS + STEPS)), stages.plain_llm

    def read(tokens: list[int]) -> list[Any]:
        reader = Reader()
        return [stages.llm.slots.read(Ask(reader, tokens[: PROMPT_TOKENS + step + 1], 0)) for step in range(STEPS)]

    with ThreadPoolExecutor(len(rows)) as threads:
        ours = {"llm logits": list(threads.map(read, rows.tolist()))}
    return _against(ours, model, lambda: [model(torch.tensor(rows, device=model.device), logits_to_keep=STEPS).logits])


def _whisper(stages: Stages) -> dict[str, Check]:
    engine, model = stages.engine, stages.plain_whisper
    window = np.random.default_rng(1).normal(0, 0.1, MAX_SECONDS * RATE).astype(np.float32)
    states = engine.encode(window)
    decoded = TorchEngine.decode(engine, states, TRANSCRIPT_TOKENS)
    said = engine.tokenizer.encode(decoded.text).ids
    tokens, mel = [[*engine.start, *said]], whisper_mel(window, engine.network.bands)[None]

    def outputs() -> list[torch.Tensor]:
        features, given = torch.tensor(mel).to(model.device, model.dtype), torch.tensor(tokens, device=model.device)
        found = model(features, decoder_input_ids=given)
        scores = found.logits[0, -len(said) - 1 : -1, : stages.whisper_words].float().log_softmax(1)
        return [found.encoder_last_hidden_state[0], found.logits, scores.gather(1, given[0, -len(said) :, None]).mean()]

    ours = {
        "whisper states": states,
        "whisper logits": on_thread(lambda: engine.logits(states, tokens).cpu().numpy()),
        "whisper transcript score": decoded.log_probability,
    }
    return _against(ours, model, outputs)


def _voice(stages: Stages) -> dict[str, Check]:
    phonemes = np.random.default_rng(1).integers(256, size=PHONEMES - 9)

    def outputs(voice: TorchVoice) -> tuple[ArrayLike, ...]:
        sounds, lengths = voice.describe(phonemes, 0)
        return sounds, lengths, voice.render(sounds.repeat(2, axis=1), 0)

    on_cpu = TorchVoice(VitsNetwork(*stages.voice_parts, torch.device("cpu")))
    names = ("voice sounds", "voice lengths", "voice audio")
    return {name: _check(*pair) for name, *pair in zip(names, outputs(stages.voice), outputs(on_cpu), strict=True)}
