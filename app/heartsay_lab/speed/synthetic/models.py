"""Heartsay's PyTorch stages and transformers' own models, over the same seeded random weights."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import Tensor

from heartsay.llm.accelerated import AcceleratedModel, LlamaNetwork, Slots
from heartsay.llm.template import ChatTemplate
from heartsay_audio.accelerated.device import on_thread, precision
from heartsay_audio.accelerated.vits import TorchVoice
from heartsay_audio.accelerated.vits_network import VitsNetwork
from heartsay_audio.accelerated.whisper import TorchEngine
from heartsay_audio.accelerated.whisper_network import WhisperNetwork
from heartsay_audio.stt import Decoding, States, Whisper

TRANSCRIPT_TOKENS, CONTEXT_TOKENS, TEMPERATURE = 16, 2048, 0.3
_MARKS = ["<|im_start|>", "<|im_end|>"]
_TEMPLATE = (
    "{% for each in messages %}<|im_start|> {{ each.role }} {{ each.content }} <|im_end|>{% endfor %}"
    "<|im_start|> assistant"
)


@dataclass(frozen=True)
class Shapes:
    """The sizes of the three networks that get random weights."""

    llm: dict[str, Any]
    whisper: dict[str, Any]
    voice: tuple[int, int]
    """The width of its encoder, and of its vocoder."""


def _llm(vocabulary: int, width: int, inner: int, layers: int, heads: int) -> dict[str, Any]:
    sizes = {"vocab_size": vocabulary, "hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers}
    return sizes | {"num_attention_heads": heads, "num_key_value_heads": heads // 4, "rope_theta": 5e6}


def _whisper(vocabulary: int, width: int, heads: int, encoder: int, decoder: int) -> dict[str, Any]:
    shape = {"vocab_size": vocabulary, "num_mel_bins": 128, "d_model": width}
    for part, layers in (("encoder", encoder), ("decoder", decoder)):
        shape |= {f"{part}_layers": layers, f"{part}_attention_heads": heads, f"{part}_ffn_dim": 4 * width}
    return shape


SHAPES = {
    # SmolLM3-3B, whisper-large-v3-turbo, and a Piper voice of medium quality.
    "real": Shapes(_llm(128256, 2048, 11008, 36, 16), _whisper(51866, 1280, 20, 32, 4), (192, 256)),
    "tiny": Shapes(_llm(512, 64, 96, 4, 4), _whisper(512, 32, 2, 1, 2), (16, 16)),
}


def random_voice(width: int, channels: int) -> tuple[dict[str, Tensor], dict[str, int]]:
    """The `weights` and `steps` of a `VitsNetwork` that is laid out as Piper's medium voices are."""
    weights, steps = {"enc_p.emb.weight": torch.randn(256, width) / math.sqrt(width)}, {}

    def conv(at: str, outputs: int, inputs: int, kernel: int = 1, step: int = 1) -> None:
        weights[f"{at}.weight"] = torch.randn(outputs, inputs, kernel) / math.sqrt(2 * inputs * kernel)
        weights[f"{at}.bias"], steps[at] = torch.randn(outputs) / 10, step

    def norms(*names: str) -> None:
        for at in names:
            weights[f"{at}.gamma"], weights[f"{at}.beta"] = torch.ones(width), torch.zeros(width)

    for layer in range(6):
        at = f"enc_p.encoder.{{}}.{layer}".format
        for part in "qkvo":
            conv(f"{at('attn_layers')}.conv_{part}", width, width)
        weights |= {f"{at('attn_layers')}.emb_rel_{part}": torch.randn(1, 9, width // 2) / 10 for part in "kv"}
        conv(f"{at('ffn_layers')}.conv_1", 4 * width, width, 3)
        conv(f"{at('ffn_layers')}.conv_2", width, 4 * width, 3)
        norms(at("norm_layers_1"), at("norm_layers_2"))
    conv("enc_p.proj", 2 * width, width)
    weights |= {f"dp.flows.0.{part}": torch.zeros(2, 1) for part in ("m", "logs")}
    for name, inputs, outputs in [("dp", width, width), *((f"dp.flows.{flow}", 1, 29) for flow in (3, 5, 7))]:
        conv(f"{name}.pre", width, inputs)
        conv(f"{name}.proj", outputs, width)
        for layer in range(3):
            conv(f"{name}.convs.convs_sep.{layer}", width, 1, 3, 3**layer)
            conv(f"{name}.convs.convs_1x1.{layer}", width, width)
            norms(f"{name}.convs.norms_1.{layer}", f"{name}.convs.norms_2.{layer}")
    for name in (f"flow.flows.{flow}" for flow in (0, 2, 4, 6)):
        conv(f"{name}.pre", width, width // 2)
        conv(f"{name}.post", width // 2, width)
        for layer in range(4):
            conv(f"{name}.enc.in_layers.{layer}", 2 * width, width, 5)
            conv(f"{name}.enc.res_skip_layers.{layer}", width if layer == 3 else 2 * width, width)
    conv("dec.conv_pre", channels, width, 7)
    for stage, stride in enumerate((8, 8, 4)):
        conv(name := f"dec.ups.{stage}", channels // 2, channels, 2 * stride, stride)
        weights[f"{name}.weight"], channels = weights[f"{name}.weight"].transpose(0, 1).contiguous(), channels // 2
        for block, (kernel, dilations) in enumerate([(3, (1, 2)), (5, (2, 6)), (7, (3, 12))], 3 * stage):
            for number, dilation in enumerate(dilations):
                conv(f"dec.resblocks.{block}.convs.{number}", channels, channels, kernel, dilation)
    conv("dec.conv_post", 1, channels, 7)
    del weights["dec.conv_post.bias"]
    return weights, steps


def _tokenizer(size: int) -> Tokenizer:
    """Token N is the word wN."""
    tokenizer = Tokenizer(models.WordLevel({f"w{at}": at for at in range(size)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


class _FixedLength(TorchEngine):
    """Random weights never end a transcript, and repeat themselves. `Whisper` would take either for a failure."""

    def decode(self, states: States, limit: int) -> Decoding:
        return replace(super().decode(states, TRANSCRIPT_TOKENS), text="Some words.", log_probability=0.0)


class Stages:
    """`plain_llm` and `plain_whisper` are transformers' models. The last tokens of each vocabulary are never said."""

    def __init__(self, shapes: Shapes, device: torch.device, callers: int) -> None:
        self.device = device
        self.words = shapes.llm["vocab_size"] - len(_MARKS)
        self.whisper_words = shapes.whisper["vocab_size"] - 8
        llm, whisper, voice = on_thread(self._networks, shapes)
        self.llm = AcceleratedModel(
            Slots(llm, max(callers, 2), CONTEXT_TOKENS),
            self._template(),
            [],
            context_tokens=CONTEXT_TOKENS,
            temperature=TEMPERATURE,
            seed=0,
        )
        end, start, english, transcribe, earlier, _, no_times, _ = special = range(
            self.whisper_words, self.whisper_words + 8
        )
        generation = {
            "eos_token_id": end,
            "decoder_start_token_id": start,
            "is_multilingual": True,
            "lang_to_id": {"<|en|>": english},
            "task_to_id": {"transcribe": transcribe},
            "prev_sot_token_id": earlier,
            "no_timestamps_token_id": no_times,
            "suppress_tokens": list(special),
            "begin_suppress_tokens": [],
        }
        self.engine: TorchEngine = _FixedLength(whisper, _tokenizer(end), generation)
        self.whisper, self.voice = Whisper(self.engine, name="random"), TorchVoice(voice)
        self.engine.warm_up()
        self.voice.warm_up()

    def _networks(self, shapes: Shapes) -> tuple[LlamaNetwork, WhisperNetwork, VitsNetwork]:
        torch.manual_seed(0)
        self.voice_parts = random_voice(*shapes.voice)
        no_marks = {"pad_token_id": None, "bos_token_id": None, "eos_token_id": None}
        llm = transformers.AutoConfig.for_model("smollm3", **shapes.llm, **no_marks)
        whisper = transformers.AutoConfig.for_model(
            "whisper", **shapes.whisper, **no_marks, decoder_start_token_id=0, begin_suppress_tokens=None
        )
        causal: Any = transformers.AutoModelForCausalLM
        speech: Any = transformers.AutoModelForSpeechSeq2Seq
        with self.device:
            self.plain_llm = causal.from_config(llm, dtype=precision(self.device)).eval().requires_grad_(False)
            self.plain_whisper = speech.from_config(whisper, dtype=precision(self.device)).eval().requires_grad_(False)
        # The marks then score zero, far below the likeliest tokens, so no reply ends early.
        self.plain_llm.get_input_embeddings().weight[self.words :] = 0
        return (
            LlamaNetwork(llm.to_dict(), self.plain_llm.state_dict(), self.device),
            WhisperNetwork(whisper.to_dict(), self.plain_whisper.state_dict(), self.device),
            VitsNetwork(*self.voice_parts, self.device),
        )

    def _template(self) -> ChatTemplate:
        tokenizer = _tokenizer(self.words)
        tokenizer.add_special_tokens(_MARKS)
        with TemporaryDirectory() as name:
            tokenizer.save(str(Path(name, "tokenizer.json")))
            Path(name, "tokenizer_config.json").write_text(json.dumps({"chat_template": _TEMPLATE}))
            return ChatTemplate(Path(name))
