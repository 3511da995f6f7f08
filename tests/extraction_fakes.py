"""Stand-ins for the LLM and the entailment model in extraction, and a memory whose turns they read at once."""

import re
from threading import Event

from dialogue_fakes import ScriptedLlm
from heartsay.memory import Extractor, FactChecks, Memory, lexical, prompts
from heartsay.memory.clauses import clauses
from heartsay.text import Inference

# The first that fits a clause labels it. A clause that none fits is no fact.
LABELS = {
    "wish": r"^i prefer|never want advice",
    "useless": r"did not help",
    "helped": r"\bhelps?\b|\bhelped\b|cheers me",
    "worry": r"worried|nervous|stressed|anxious|dreading|getting worse",
    "name": r"^my name",
    "home": r"^i live|moved to|don't live",
    "job": r"^i work",
    "taste": r"^i (?:like|love|enjoy|hate|can't stand)|^my favourite",
    "goal": r"saving for",
    "event": r"^i (?:went|saw|met|fly|passed|had a)\b|^my exam",
    "self": r"^i (?:keep|have|own|use|see|play|drive|teach|sing)\b|^i'm allergic|^i'm vegan|^i don't",
    "person": r"^my \w[\w-]* .*(?:is|had|works|called)\b|^(?!it|she|he|that|there)\w+ (?:is (?:my|a)|lives)\b",
}
# Two different statements that fit one of these cannot both hold.
RIVALS = (
    r"^i live|moved to|don't live",
    r"jogging",
    r"^i (?:like|hate) figs",
    r"^teo is my",
    r"answers",
    r"play chess",
)


def are_rivals(one, other):
    return one != other and any(all(re.search(each, text.lower()) for text in (one, other)) for each in RIVALS)


def infer(premise, hypothesis):
    """A hypothesis follows from a premise that has all its words."""
    if hypothesis in ("It helped.", "It did not help."):
        return Inference(float(("did not help" in premise) == ("not" in hypothesis)), 0.0)
    follows = set(lexical.words(hypothesis)) <= {*lexical.words(premise), "is"}
    return Inference(float(follows), float(are_rivals(premise, hypothesis)))


CHECKS = FactChecks(infer=infer)


class ClauseLlm(ScriptedLlm):
    """Gives back each clause that `LABELS` knows, word for word."""

    def stream(self, request):
        if request.messages[0] in self.opinions:
            yield self.opinions[request.messages[0]]
            return
        self.requests.append(request)
        asked = request.messages[-1].text
        if request.messages[0] in (prompts.COMPARISON[0], prompts.REVISION[0]):
            earlier, later, *_ = (line.partition(": ")[2] for line in asked.splitlines())
            yield "outdated" if are_rivals(earlier, later) else "both"
            return
        said = lexical.sentences(asked.splitlines()[-1].partition(": ")[2][1:-1])
        parts = [part for each in said if not lexical.is_question(each) for part in clauses(each)]
        labels = [
            next((name for name, fits in LABELS.items() if re.search(fits, part.lower())), None) for part in parts
        ]
        yield "\n".join(f"{part} ({label})" for part, label in zip(parts, labels, strict=True) if label) or "none"


def drain(extractor, user="nadia"):
    while extractor.step(user, Event()):
        pass


class PromptMemory(Memory):
    """Its backlog is read by `ClauseLlm` before each write returns."""

    def __init__(self, *stores, checks=None, **options):
        super().__init__(*stores, checks=checks or CHECKS, **options)

    def add_turn(self, user, **turn):
        return self._read(user, super().add_turn(user, **turn))

    def add_fact(self, user, text):
        return self._read(user, super().add_fact(user, text))

    def import_file(self, user, path, **options):
        return self._read(user, super().import_file(user, path, **options))

    def _read(self, user, result):
        drain(Extractor(self, ClauseLlm()), user)
        return result
