"""Stand-ins for the models that answer, judge and score in the benchmarks of answers."""

import re
from functools import lru_cache

from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import CHECKS
from heartsay.config import Settings
from heartsay.runtime import Runtime
from heartsay_lab.studies.es_memeval import scoring
from heartsay_lab.studies.scorers import Inference
from memory_fakes import WordEmbedder


def word_entailment(pairs):
    """A text states a claim if it has all its words. It also knows the answers to the entailment model's test."""
    known = {(text, stated) for text, stated, _ in scoring.KNOWN}

    def words(text):
        return set(re.findall(r"\w+", text.lower()))

    return [Inference(float((text, claim) in known or words(claim) <= words(text)), 0) for text, claim in pairs]


class RespondingLlm(ScriptedLlm):
    """Answers by a function of the request's messages, which may raise."""

    def __init__(self, respond):
        super().__init__()
        self.respond = respond

    def stream(self, request):
        self.requests.append(request)
        yield self.respond(request.messages)


def fake_runtime(folder, llm):
    runtime = Runtime(Settings(data_dir=folder / "own"))
    runtime.encoder, runtime.perceiver, runtime.llm = WordEmbedder(), PERCEIVER, llm
    runtime.fact_checks = CHECKS
    return runtime


def use_fakes(monkeypatch, llm=None):
    """Give the stand-in models to any runtime that a command builds."""
    encoder = WordEmbedder()
    encoder.token_states = lru_cache(str)
    for name, fake in (("encoder", encoder), ("perceiver", PERCEIVER), ("llm", llm or ScriptedLlm())):
        monkeypatch.setattr(Runtime, name, fake)
