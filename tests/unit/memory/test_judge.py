"""The trained judge's arithmetic, its file, and its training, on stand-in models."""

import zlib
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from answer_fakes import fake_runtime
from extraction_fakes import infer
from heartsay.errors import ModelError
from heartsay.memory import LAST_SAID, Features, Memory, MemorySettings, TrainedJudge, lexical, load_heads
from heartsay.memory.trained_judge import best_run
from heartsay_lab.memory import judge_examples, judge_training
from heartsay_lab.memory.locomo_file import Question, Sample
from memory_fakes import WordEmbedder, feel


class WordEncoder(WordEmbedder):
    """A word's state is a random vector of its own."""

    def __init__(self, dimension):
        super().__init__(dimension=dimension)
        self.tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
        self.tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        self.tokenizer.post_processor = processors.BertProcessing(("?", 0), ("?", 0))

    def token_states(self, text):
        return np.array([state(text[a:b].lower(), self.dimension) for a, b in self.tokenizer.encode(text).offsets])


@cache
def state(word, dimension):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=dimension).astype(np.float32)


def stand_ins(small, large):
    reranker = SimpleNamespace(logit=lambda query, text: len(lexical.keywords(query).keys() & lexical.keywords(text)))
    return Features(WordEncoder(small), lambda: WordEncoder(large), reranker, infer)


@pytest.mark.parametrize(
    ("scores", "run"), [([-1, 2, -1, 3, -4, 1], [1, 2, 3]), ([-1, -2], []), ([], []), ([1.0], [0])]
)
def test_the_best_run_of_words(scores, run):
    assert list(best_run(np.array(scores))) == run


@pytest.mark.parametrize("content", [None, b"", b"not a zip"])
def test_a_bad_file_of_heads_gets_one_message(tmp_path, content):
    if content is not None:
        (tmp_path / "judge.npz").write_bytes(content)
    with pytest.raises(ModelError, match="train memory"):
        load_heads(tmp_path / "judge.npz")


def test_a_rising_head_never_counts_a_feature_against():
    rows = [{"helps": float(at % 2), "misleads": float(at % 2 == 0 and at % 3 > 0)} for at in range(60)]
    labels = [bool(at % 2) for at in range(60)]
    free, rising = (judge_training.fit(rows, labels, rising=each) for each in (False, True))
    assert free[1] < 0 and rising[1] == 0 and rising[0] > 0


def test_training_gives_heads_of_the_shipped_shapes_that_tell_its_cases_apart(tmp_path, monkeypatch):
    requests, matters, lives = judge_examples.requests(), judge_examples.matters(), judge_examples.lives()
    assert all(request.topic for request in requests if request.kind == "topic")
    for name, few in (("requests", requests[::12]), ("matters", matters[:12]), ("lives", lives[-2:])):
        monkeypatch.setattr(judge_examples, name, lambda few=few: few)
    said = {"session": "s", "time": "2025-01-08T12:00", "role": "user"}
    turns = [
        said | {"id": who, "speaker": who, "text": f"I keep {what}."}
        for who, what in (("Ada", "bees"), ("Bo", "ducks"))
    ]
    sample = Sample("one", turns, [Question("What does Ada keep?", 4, frozenset({"Ada"}))], [])
    monkeypatch.setattr(judge_training, "read_samples", lambda path, answers: ([sample], {}))
    monkeypatch.setattr(judge_training, "EVERYDAY_EACH", 1)
    runtime = fake_runtime(tmp_path, None)
    runtime.features = stand_ins(384, 768)

    sizes = judge_training.train_judge(runtime, tmp_path, tmp_path / "judge.npz")
    assert sizes == {name: len(head) for name, head in load_heads().items()}
    judge = TrainedJudge(runtime.features, load_heads(tmp_path / "judge.npz"))
    assert "divorce" in judge.topic_of(requests[0].text)
    assert judge.topic_of("") == LAST_SAID
    with Memory.open(tmp_path / "data", runtime.encoder, MemorySettings(), feel=feel, judge=judge) as memory:
        for text in ("I keep hens.", "I like damsons."):
            memory.add_turn("nadia", session="s", role="user", text=text)
        assert [each.text for each in memory.recall("nadia", "damsons") if each.relevant] == ["I like damsons."]
