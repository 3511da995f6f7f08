"""Tiny random checkpoints, converted and run as the embedded model, against transformers."""

import json
import shutil
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM, SmolLM3Config, SmolLM3ForCausalLM

from heartsay.config import LlmSettings
from heartsay.errors import ModelError
from heartsay.llm import Message, Request, embedded
from heartsay.llm.adapter import Adapter
from heartsay.llm.decoder import Cache, Decoder
from heartsay.llm.embedded import EmbeddedModel
from heartsay.models.llama import convert_llama, is_llama_shaped
from heartsay.models.quantize import dequantize, quantize
from heartsay_lab.training.frozen_llm import FrozenLlm
from heartsay_lab.training.rehearsal import Lesson, Rehearsed
from heartsay_lab.training.replies import tune
from llm_fakes import ADDED, VOCABULARY, write_tokenizer

WIDTH, THETA, NAME = 64, 500.0, "test/tiny"
SHAPE = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": WIDTH,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.12,
    "rope_theta": THETA,
    "pad_token_id": None,
    "bos_token_id": 0,
    "eos_token_id": 1,
}
TOKENS = np.random.default_rng(0).integers(len(VOCABULARY), size=24).tolist()
# What is left once the weights agree is the rounding of activations to 8 bits.
TOLERANCE = 0.05
ADAPTED = "model.layers.0.down"


def checkpoint(kind, source):
    """Save a model as the hub has it. What is returned holds the weights as conversion should round them."""
    torch.manual_seed(0)
    if kind == "llama":
        model = LlamaForCausalLM(LlamaConfig(**SHAPE, tie_word_embeddings=False))
    else:
        model = SmolLM3ForCausalLM(SmolLM3Config(**SHAPE, num_key_value_heads=2, no_rope_layers=[1, 0]))
    model.requires_grad_(False)
    for weights in model.parameters():
        if weights.ndim == 1:
            weights.uniform_(0.5, 1.5)
        elif len(weights) == len(VOCABULARY):
            weights[: len(ADDED)] *= 0.01  # so that no answer ends early
    model.to(torch.bfloat16).save_pretrained(source, max_shard_size="60KB")
    config = json.loads((source / "config.json").read_bytes())
    # Both SmolLM checkpoints were saved before transformers moved this setting.
    config["rope_theta"] = config.pop("rope_parameters")["rope_theta"]
    (source / "config.json").write_text(json.dumps(config))
    write_tokenizer(source, thinking=kind != "llama")
    model = type(model).from_pretrained(source, dtype=torch.float32).requires_grad_(False)
    for name, weights in model.named_parameters():
        if weights.ndim == 2:
            weights.copy_(torch.from_numpy(dequantize(*quantize(weights.numpy(), 4 if "layers" in name else 8))))
    return model


@pytest.fixture(scope="module", params=["llama", "smollm3"])
def tiny(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    it = SimpleNamespace(source=root / "source", cpu=root / "cpu", cuda=root / "cuda", progress=[])
    it.reference = checkpoint(request.param, it.source)
    convert_llama(it.source, it.cpu, "cpu", "Converting", lambda *report: it.progress.append(report))
    convert_llama(it.source, it.cuda, "cuda", "Converting", lambda *report: None)
    return it


@pytest.fixture
def adapter():
    random = np.random.default_rng(1)
    return Adapter(NAME, {ADAPTED: (random.normal(0, 0.3, (96, 4)), random.normal(0, 0.3, (4, WIDTH)))})


@pytest.fixture(autouse=True)
def shipped(adapter, tmp_path, monkeypatch):
    adapter.save(tmp_path / "shipped.npz")
    monkeypatch.setattr(embedded, "SHIPPED", tmp_path / "shipped.npz")
    return tmp_path / "shipped.npz"


def decoder(folder, adapter=None):
    layout = json.loads((folder / "genai_config.json").read_bytes())["model"]["decoder"]
    return Decoder(folder, layout, "cpu", 1, adapter)


def expected(tiny, tokens=TOKENS):
    return tiny.reference(torch.tensor([tokens])).logits[0].numpy()


def error(logits, wanted):
    assert logits.shape == wanted.shape
    return np.linalg.norm(logits - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_logits_are_transformers_in_one_pass_or_in_many(tiny, device):
    """The graph for CUDA is in half precision, and also runs on the CPU."""
    weights, wanted = decoder(getattr(tiny, device)), expected(tiny)
    assert weights.cache_type == (np.float16 if device == "cuda" else np.float32)
    assert error(Cache(weights, 64).append(TOKENS, len(TOKENS)), wanted) < TOLERANCE
    cache = Cache(weights, 64)
    rows = [cache.append(TOKENS[start:end], end - start).copy() for start, end in ((0, 9), (9, 10), (10, 24))]
    assert error(np.concatenate(rows), wanted) < TOLERANCE


@pytest.mark.parametrize("change", [{"rope_theta": 100 * THETA}, {"no_rope_layers": [0, 1]}])
def test_the_comparison_would_show_a_wrong_rotation(tiny, tmp_path, change):
    config = shutil.copytree(tiny.source, tmp_path / "source") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | change))
    convert_llama(config.parent, tmp_path / "out", "cpu", "Converting", lambda *report: None)
    assert error(Cache(decoder(tmp_path / "out"), 64).append(TOKENS, len(TOKENS)), expected(tiny)) > 2 * TOLERANCE


def test_a_rewound_cache_has_forgotten_what_followed(tiny):
    cache = Cache(decoder(tiny.cpu), 64)
    cache.append([*TOKENS[:5], *TOKENS[::-1]])
    cache.rewind(5)
    assert error(cache.append(TOKENS[5:], 3), expected(tiny)[-3:]) < TOLERANCE


def test_conversion_reports_each_layer(tiny):
    assert tiny.progress == [("Converting", done, 3) for done in (1, 2, 3)]


@pytest.mark.parametrize(
    "change",
    [{"model_type": "qwen2"}, {"hidden_act": "gelu"}, {"attention_bias": True}, {"rope_scaling": {"factor": 8}}],
)
def test_anything_else_is_left_to_the_general_builder(tiny, tmp_path, change):
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tiny.source / "config.json").read_bytes()) | change))
    assert (is_llama_shaped(tiny.source), is_llama_shaped(tmp_path)) == (True, False)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_adapter_adds_its_change_when_on_and_nothing_when_off(tiny, adapter, device):
    def logits(weights, tuned):
        return Cache(weights, 64, tuned=tuned).append(TOKENS, len(TOKENS)).astype(np.float32)

    bare, grafted = decoder(getattr(tiny, device)), decoder(getattr(tiny, device), adapter)
    change = torch.from_numpy(np.matmul(*adapter.layers[ADAPTED])).float()
    layer = tiny.reference.model.layers[0].mlp.down_proj
    with layer.register_forward_hook(lambda module, given, result: result + given[0] @ change):
        wanted = expected(tiny)
    assert error(logits(grafted, True), wanted) < TOLERANCE
    assert error(logits(grafted, False), wanted) > 5 * TOLERANCE
    assert error(logits(grafted, False), logits(bare, True)) < (1e-6 if device == "cpu" else TOLERANCE)


def test_an_adapter_comes_back_in_half_precision(adapter, shipped):
    back = Adapter.load(shipped)
    assert (back.model, list(back.layers)) == (NAME, [ADAPTED])
    for ours, theirs in zip(adapter.layers[ADAPTED], back.layers[ADAPTED], strict=True):
        assert np.array_equal(ours.astype(np.float16), theirs)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text("not an adapter"),
        lambda path: path.write_bytes(path.read_bytes()[:300]),
        lambda path: np.savez(path, **{"model": NAME, "half:down": np.ones(2)}),
    ],
    ids=["missing", "text", "truncated", "half a layer"],
)
def test_a_damaged_adapter_is_one_line(shipped, damage):
    damage(shipped)
    with pytest.raises(ModelError, match=r"^[^\n]*shipped\.npz is not an adapter[^\n]*$"):
        Adapter.load(shipped)


@pytest.mark.parametrize(("layer", "width"), [("model.layers.9.down", 96), (ADAPTED, 32)])
def test_an_adapter_for_another_shape_of_model_is_refused(tiny, tmp_path, layer, width):
    Adapter(NAME, {layer: (np.ones((width, 4)), np.ones((4, WIDTH)))}).save(tmp_path / "mine.npz")
    with pytest.raises(ModelError, match=r"^[^\n]*check llm\.adapter\.$"):
        EmbeddedModel(tiny.cpu, LlmSettings(model=NAME, adapter=tmp_path / "mine.npz"), threads=1)


RULES = Message("system", " ".join(f"w{at}" for at in range(60)))
ASKED = [RULES, Message("user", "w70 w71 w72")]


def answer(chat, messages=ASKED):
    return "".join(chat.stream(Request(messages, 8, temperature=0)))


def test_the_shipped_adapter_serves_only_its_own_model_and_tuned_chats(tiny):
    own, other = (EmbeddedModel(tiny.cpu, LlmSettings(model=name), threads=1) for name in (NAME, "test/other"))
    assert answer(other.chat(tuned=True)) == answer(own.chat()) != answer(own.chat(tuned=True))


def test_a_chat_reads_only_what_is_new_and_counts_its_passes(tiny):
    model = EmbeddedModel(tiny.cpu, LlmSettings(model=NAME), threads=1)
    chat, cold = model.chat(), model.chat()
    chat.prefill(ASKED, Event())
    assert chat.passes == 2
    assert answer(chat) == answer(cold) != ""
    assert chat.tokens_read == cold.tokens_read == len(model.template.tokens(ASKED))


def test_a_closed_chat_leaves_only_the_common_start_and_only_to_its_own_kind(tiny):
    model = EmbeddedModel(tiny.cpu, LlmSettings(model=NAME), threads=1)
    first, tuned, bare = (model.chat(tuned=each, common=[RULES]) for each in (True, True, False))
    said = answer(first)
    first.close()
    assert answer(tuned) == said != answer(bare)
    assert bare.tokens_read == first.tokens_read
    assert first.tokens_read - tuned.tokens_read == len(model.template.tokens([RULES], left_open=True))


def test_the_model_to_tune_agrees_with_transformers_and_so_do_its_gradients(tiny, monkeypatch):
    monkeypatch.setattr("heartsay_lab.training.frozen_llm.QUERIES", 8)
    frozen = FrozenLlm(tiny.cpu, tuned_share=1, rank=4)
    with torch.no_grad():
        _, past = frozen(TOKENS[:5], [])
    logits = frozen.logits(frozen(TOKENS[5:], past)[0])
    assert error(logits.detach().numpy(), expected(tiny)[5:]) < 2 * TOLERANCE

    down, up = frozen.adapter[ADAPTED]
    frozen.logits(frozen(TOKENS, [])[0]).logsumexp(1).sum().backward()
    exact = torch.zeros_like(up, requires_grad=True)
    layer = tiny.reference.model.layers[0].mlp.down_proj
    with layer.register_forward_hook(lambda module, given, result: result + given[0] @ down.detach() @ exact):
        tiny.reference(torch.tensor([TOKENS])).logits[0].logsumexp(1).sum().backward()
    assert torch.cosine_similarity(up.grad.flatten(), exact.grad.flatten(), dim=0) > 0.95


def test_tuning_teaches_the_embedded_model_an_answer(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("heartsay_lab.training.replies.LEARNING_RATE", 0.02)
    monkeypatch.setattr("heartsay_lab.training.replies.TUNED_SHARE", 1)
    asked = [Message("system", "w1 w2"), Message("user", "w70 w71")]
    people = [Rehearsed([Lesson([*asked, Message("assistant", "w7 w8 w9")], [2])], [])] * 60
    figures = tune(people, tmp_path / "mine.npz", tiny.cpu, NAME, cache=tmp_path)
    assert figures["held_out_loss"] < figures["held_out_loss_before"] / 2
    model = EmbeddedModel(tiny.cpu, LlmSettings(model=NAME, adapter=tmp_path / "mine.npz"), threads=1)
    assert answer(model.chat(tuned=True), asked).startswith("w7 w8 w9")
    assert not answer(model.chat(), asked).startswith("w7 w8 w9")
