"""Tiny random checkpoints, converted and run as the embedded model, against transformers."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM, SmolLM3Config, SmolLM3ForCausalLM

from heartsay.config import LlmSettings
from heartsay.llm import Cancel, Message, Request
from heartsay.llm.decoder import Cache, Decoder
from heartsay.llm.embedded import EmbeddedModel
from heartsay.models.llama import convert_llama, is_llama_shaped
from llm_fakes import ADDED, VOCABULARY, write_tokenizer
from server_fakes import until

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
# Weights and activations are rounded to bytes.
TOLERANCE = 0.07


def checkpoint(kind, source):
    """Save a model as the hub has it."""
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
    return type(model).from_pretrained(source, dtype=torch.float32).requires_grad_(False)


@pytest.fixture(scope="module", params=["llama", "smollm3"])
def tiny(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    it = SimpleNamespace(source=root / "source", cpu=root / "cpu", progress=[])
    it.reference = checkpoint(request.param, it.source)
    convert_llama(it.source, it.cpu, "Converting", lambda *report: it.progress.append(report))
    return it


def decoder(folder):
    layout = json.loads((folder / "genai_config.json").read_bytes())["model"]["decoder"]
    return Decoder(folder, layout, 1)


def expected(tiny, tokens=TOKENS):
    return tiny.reference(torch.tensor([tokens])).logits[0].numpy()


def error(logits, wanted):
    assert logits.shape == wanted.shape
    return np.linalg.norm(logits - wanted) / np.linalg.norm(wanted)


def test_the_logits_are_transformers_in_one_pass_or_in_many(tiny):
    weights, wanted = decoder(tiny.cpu), expected(tiny)
    assert error(Cache(weights, 64).append(TOKENS, len(TOKENS)), wanted) < TOLERANCE
    cache = Cache(weights, 64)
    rows = [cache.append(TOKENS[start:end], end - start).copy() for start, end in ((0, 9), (9, 10), (10, 24))]
    assert error(np.concatenate(rows), wanted) < TOLERANCE


@pytest.mark.parametrize("change", [{"rope_theta": 100 * THETA}, {"no_rope_layers": [0, 1]}])
def test_the_comparison_would_show_a_wrong_rotation(tiny, tmp_path, change):
    config = shutil.copytree(tiny.source, tmp_path / "source") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | change))
    convert_llama(config.parent, tmp_path / "out", "Converting", lambda *report: None)
    assert error(Cache(decoder(tmp_path / "out"), 64).append(TOKENS, len(TOKENS)), expected(tiny)) > 2 * TOLERANCE


def test_a_rewound_cache_has_forgotten_what_followed(tiny):
    cache = Cache(decoder(tiny.cpu), 64)
    cache.append([*TOKENS[:5], *TOKENS[::-1]])
    cache.rewind(5)
    assert error(cache.append(TOKENS[5:], 3), expected(tiny)[-3:]) < TOLERANCE


def together(weights, jobs):
    """Each job's result, and how many readings each pass held."""
    batcher, sizes, run = weights.batcher, [], weights.batcher._run

    def once_all_have_asked(readings):
        until(lambda: sizes or len(readings) + len(batcher._waiting) == len(jobs))
        sizes.append(len(readings))
        return run(readings)

    batcher._run = once_all_have_asked
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: job(), jobs)), sizes


def test_conversations_that_share_passes_get_the_logits_that_they_would_alone(tiny):
    weights = decoder(tiny.cpu)

    def reader(step):
        tokens, cache = np.roll(TOKENS, step).tolist()[: 4 * step], Cache(weights, 32 + step)
        return lambda: np.concatenate([cache.append(tokens[at : at + step]) for at in range(0, len(tokens), step)])

    steps = range(1, 7)  # more than there are slots
    alone = [reader(step)() for step in steps]
    shared, sizes = together(weights, [reader(step) for step in steps])
    assert 1 < max(sizes) <= 4
    assert all(error(*pair) < 1e-3 for pair in zip(shared, alone, strict=True))


def test_a_cancelled_reading_leaves_the_others_in_its_pass_alone(tiny):
    weights, cancel = decoder(tiny.cpu), Cancel()
    kept, dropped = Cache(weights, 64), Cache(weights, 64)
    readings = [SimpleNamespace(cache=dropped, cancel=cancel), SimpleNamespace(cache=kept, cancel=Cancel())]
    for each in readings:
        each.tokens, each.rows = TOKENS, 1
    cancel.set()
    assert error(weights._pass(readings)[1], expected(tiny)[-1:]) < TOLERANCE
    assert weights._pass(readings[:1]) == [None]


def test_a_pass_that_fails_raises_and_the_next_one_runs(tiny):
    weights = decoder(tiny.cpu)
    with pytest.raises(Exception, match="GroupQueryAttention"):
        Cache(weights, 4).append(TOKENS)
    assert error(Cache(weights, 64).append(TOKENS), expected(tiny)[-1:]) < TOLERANCE


def test_conversion_reports_each_layer(tiny):
    assert tiny.progress == [("Converting", done, 3) for done in (1, 2, 3)]


@pytest.mark.parametrize(
    "change",
    [{"model_type": "qwen2"}, {"hidden_act": "gelu"}, {"attention_bias": True}, {"rope_scaling": {"factor": 8}}],
)
def test_anything_else_is_left_to_the_general_builder(tiny, tmp_path, change):
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tiny.source / "config.json").read_bytes()) | change))
    assert (is_llama_shaped(tiny.source), is_llama_shaped(tmp_path)) == (True, False)


RULES = Message("system", " ".join(f"w{at}" for at in range(60)))
ASKED = [RULES, Message("user", "w70 w71 w72")]


def answer(chat, messages=ASKED):
    return "".join(chat.stream(Request(messages, 8, temperature=0)))


def test_a_chat_reads_only_what_is_new_and_counts_its_passes(tiny):
    model = EmbeddedModel(tiny.cpu, LlmSettings(model=NAME), threads=1)
    chat, cold = model.chat(), model.chat()
    chat.prefill(ASKED, Event())
    assert chat.passes == 2
    assert answer(chat) == answer(cold) != ""
    assert chat.tokens_read == cold.tokens_read == len(model.template.tokens(ASKED))


def test_a_closed_chat_leaves_only_the_common_start(tiny):
    model = EmbeddedModel(tiny.cpu, LlmSettings(model=NAME), threads=1)
    first, second = (model.chat(common=[RULES]) for _ in range(2))
    said = answer(first)
    first.close()
    assert answer(second) == said
    assert first.tokens_read - second.tokens_read == len(model.template.tokens([RULES], left_open=True))
