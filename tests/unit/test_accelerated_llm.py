"""The LLM in PyTorch, on tiny random checkpoints, against transformers."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from graph_fakes import fake_graphs
from heartsay.config import LlmSettings
from heartsay.errors import ModelError
from heartsay.llm import Message, Request
from heartsay.llm.accelerated import AcceleratedModel, LlamaNetwork, Slots, network, slots
from heartsay.llm.accelerated.slots import Ask, Reader
from heartsay_audio.accelerated.batching import Batcher
from heartsay_audio.accelerated.checkpoint import Checkpoint
from heartsay_audio.accelerated.device import THREAD
from llm_fakes import ADDED, VOCABULARY, write_tokenizer

SHAPE = {"vocab_size": len(VOCABULARY), "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
SHAPE |= {
    "num_attention_heads": 4,
    "initializer_range": 0.12,
    "pad_token_id": None,
    "bos_token_id": 0,
    "eos_token_id": 1,
}
SCALED = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
KINDS = {
    "llama": {"rope_parameters": SCALED | {"rope_theta": 500.0, "original_max_position_embeddings": 64}},
    "smollm3": {"num_key_value_heads": 2, "no_rope_layers": [1, 0], "rope_theta": 500.0},
    "qwen2": {"num_key_value_heads": 1},
}
ROWS = np.random.default_rng(0).integers(len(VOCABULARY), size=(5, 300)).tolist()
RULES = Message("system", " ".join(f"w{at}" for at in range(60)))
ASKED = [RULES, Message("user", "w70 w71 w72")]


def checkpoint(kind, folder):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SHAPE, **KINDS[kind])).requires_grad_(False)
    for weights in model.parameters():
        if weights.ndim == 1:
            weights.uniform_(0.5, 1.5)
        elif len(weights) == len(VOCABULARY):
            weights[: len(ADDED)] *= 0.01  # so that no answer ends early
    model.save_pretrained(folder, max_shard_size="60KB")
    write_tokenizer(folder, thinking=kind == "smollm3")
    return SimpleNamespace(folder=folder, reference=model.eval())


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return checkpoint("smollm3", tmp_path_factory.mktemp("smollm3"))


def load(tiny, count=4, **settings):
    with patch("heartsay.llm.accelerated.model.SLOTS", count):
        return AcceleratedModel.load(tiny.folder, LlmSettings(**settings), "cpu")


def assert_follows(tiny, logits, tokens, tolerance=1e-3):
    wanted = tiny.reference(torch.tensor([tokens])).logits[0, -1].numpy()
    assert np.linalg.norm(logits - wanted) < tolerance * np.linalg.norm(wanted)


def together(batcher, jobs):
    """The results of jobs that are all waiting before any is served."""
    THREAD.submit((go := Event()).wait)
    with ThreadPoolExecutor(len(jobs)) as threads:
        results = []
        try:
            for job in jobs:
                results.append(threads.submit(batcher, job))
                while batcher._waiting.qsize() < len(results):
                    go.wait(0.001)
        finally:
            go.set()
    return results


def answer(chat, messages=ASKED, **options):
    return "".join(chat.stream(Request(messages, 8, **{"temperature": 0} | options)))


@pytest.mark.parametrize("graphs", [False, True], ids=["eager", "graphs"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_logits_are_transformers_as_a_prompt_grows_and_is_rewound(kind, graphs, tmp_path, monkeypatch):
    made = fake_graphs(monkeypatch) if graphs else []
    monkeypatch.setattr(slots, "SPAN", 128)
    tiny, reader, first = checkpoint(kind, tmp_path), Reader(), ROWS[0]
    cache = load(tiny).slots
    for tokens in (first[:9], first[:10], first[:11], first[:40], first, first, [*first[:5], 7], first[:3]):
        assert_follows(tiny, cache.read(Ask(reader, tokens, len(tokens))), tokens)
    assert len(made) == 6 * graphs


@pytest.mark.parametrize("graphs", [False, True], ids=["eager", "graphs"])
def test_callers_share_passes_and_never_each_others_tokens(tiny, graphs, monkeypatch):
    if graphs:
        fake_graphs(monkeypatch)
    cache, readers, shapes = load(tiny, 5).slots, [Reader() for _ in ROWS], []
    run, cache._run = (
        cache._run,
        lambda tokens, *rest, **sizes: shapes.append(tokens.shape) or run(tokens, *rest, **sizes),
    )
    for more in range(3):
        asks = [
            Ask(each, row[: size + more], 0) for each, row, size in zip(readers, ROWS, (3, 9, 12, 50, 270), strict=True)
        ]
        for ask, result in zip(asks, together(cache._batcher, asks), strict=True):
            assert_follows(tiny, result.result(), ask.tokens)
    assert shapes == [(4, 16), (1, 64), (1, 256), (1, 16), (8, 1), (8, 1)]


def test_with_more_callers_than_slots_each_still_gets_their_own_answer(tiny):
    cache, readers = load(tiny, 2).slots, [Reader() for _ in ROWS]
    for size in (280, 281):
        asks = [Ask(each, row[:size], size) for each, row in zip(readers, ROWS, strict=True)]
        for ask, result in zip(asks, together(cache._batcher, asks), strict=True):
            assert_follows(tiny, result.result(), ask.tokens)


def test_padding_at_the_end_of_the_context_spoils_nothing(tiny):
    cache, reader = Slots(load(tiny).slots.network, 1, 24), Reader()
    for size in (18, 21, 22, 23):
        assert_follows(tiny, cache.read(Ask(reader, ROWS[0][:size], 0)), ROWS[0][:size])


def test_bfloat16_only_rounds(tiny, monkeypatch):
    monkeypatch.setattr(network, "precision", lambda device: torch.bfloat16)
    assert_follows(tiny, load(tiny).slots.read(Ask(Reader(), ROWS[0], 0)), ROWS[0], tolerance=0.1)


def test_the_warm_up_leaves_no_graph_for_a_caller_to_wait_for(tiny, monkeypatch):
    made = fake_graphs(monkeypatch, warm_up=True)
    model = load(tiny, 2, context_tokens=1152)
    warm = len(made)
    asks = [Ask(Reader(), row, 0) for row in ROWS[:2]]
    assert_follows(tiny, together(model.slots._batcher, asks)[1].result(), ROWS[1])
    assert answer(model.chat()) and len(made) == warm == 8


def test_nothing_is_left_on_the_cpu(tiny):
    """torch refuses to mix the CPU's tensors with those of another device."""
    config = json.loads((tiny.folder / "config.json").read_bytes())
    elsewhere = LlamaNetwork(config, Checkpoint(tiny.folder), meta := torch.device("meta"))
    cache, tokens = (
        torch.zeros(elsewhere.cache_shape(2, 32), device=meta),
        torch.zeros(2, 3, dtype=torch.int64, device=meta),
    )
    assert elsewhere.read(cache, tokens, tokens, span=16)[0].shape == (2, len(VOCABULARY))


def test_an_answer_is_what_generate_gives_and_only_new_tokens_are_read(tiny):
    model = load(tiny)
    chat, prompt = model.chat(), model.template.tokens(ASKED)
    generated = tiny.reference.generate(torch.tensor([prompt]), max_new_tokens=8)[0, len(prompt) :]
    chat.prefill(ASKED, Event())
    chat.prefill(ASKED[:1], Event())
    assert answer(chat).split() == [VOCABULARY[token] for token in generated]
    assert (chat.reader.tokens_read, chat.passes) == (len(prompt), 10)


def test_a_closed_chat_leaves_only_the_common_start(tiny):
    model = load(tiny)
    first, second = (model.chat(common=[RULES]) for _ in range(2))
    said, common = answer(first), len(model.template.tokens([RULES], left_open=True))
    first.close()
    assert model.slots._cache[:, :, :common].any() and not model.slots._cache[:, :, common:].any()
    assert answer(second) == said
    assert first.reader.tokens_read - second.reader.tokens_read == common


def test_a_seed_repeats_an_answer_and_a_cancel_ends_it(tiny):
    model, cancel = load(tiny, seed=3, temperature=2), Event()
    assert answer(model.chat(), temperature=None) == answer(model.chat(), temperature=None) != answer(model.chat())
    pieces = model.chat().stream(Request(ASKED, 8, cancel))
    assert next(pieces)
    cancel.set()
    assert list(pieces) == []


def test_a_chat_may_ask_for_a_longer_context_and_the_others_go_on(tiny):
    model, long = load(tiny, context_tokens=1152), [Message("system", "w1 " * 1200), Message("user", "w2")]
    usual = model.chat()
    said = answer(usual)
    assert not usual.fits(long, 0)
    with pytest.raises(ModelError, match=r"raise llm\.context_tokens"):
        answer(usual, long)
    assert answer(model.chat(1300), long) and answer(usual) == said


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "gemma"}, "its architecture is gemma"),
        ({"use_sliding_window": True}, "its use_sliding_window is not supported"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "its rope_scaling is not supported"),
        (None, "it has no safetensors files"),
    ],
)
def test_a_checkpoint_that_would_run_wrongly_is_refused(tiny, tmp_path, change, cause):
    for file in tiny.folder.glob("*.safetensors") if change else ():
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "config.json").write_text(json.dumps(tiny.reference.config.to_dict() | (change or {})))
    with pytest.raises(ModelError, match=cause):
        load(SimpleNamespace(folder=tmp_path))


def test_a_failed_batch_fails_its_callers_and_no_others():
    batcher = Batcher(lambda jobs: [1 / job for job in jobs], most=2)
    results = together(batcher, [1, 0, 4])
    assert [type(each.exception()) for each in results[:2]] == [ZeroDivisionError] * 2
    assert results[2].result() == 0.25
