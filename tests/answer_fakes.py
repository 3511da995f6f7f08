"""Stand-ins for the models that answer, judge and score in the benchmarks of answers."""

import re

from dialogue_fakes import PERCEIVER, ScriptedLlm
from heartsay.config import load_settings
from heartsay.runtime import Runtime
from heartsay_lab.ab.entailment import Inference
from heartsay_lab.es_memeval import content
from memory_fakes import WordEmbedder


def word_entailment(pairs):
    """A text states a claim if it has all its words. It also knows the answers to the entailment model's test."""
    known = {(text, stated) for text, stated, _ in content.KNOWN}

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
    runtime = Runtime(load_settings(None, {"data_dir": folder / "own"}))
    runtime.encoder, runtime.perceiver, runtime.llm = WordEmbedder(), PERCEIVER, llm
    return runtime
