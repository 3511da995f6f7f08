"""Plays one scenario under one condition, on a memory of its own, and writes down what was said."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from threading import Event, Lock
from typing import Any

from heartsay.config import Settings
from heartsay.dialogue import Conversation
from heartsay.llm import LanguageModel
from heartsay.memory import Extractor, Memory
from heartsay.perception import Reading
from heartsay.runtime import Runtime
from heartsay_lab.harness import (
    FailedError,
    Retries,
    Role,
    RunFolder,
    derived_seed,
    import_turns,
    take_text_turn,
    temporary_memory,
    with_changes,
)
from heartsay_lab.studies.ab import conditions
from heartsay_lab.studies.ab.conditions import CONDITIONS, FULL, USER, Condition
from heartsay_lab.studies.ab.persona import Persona
from heartsay_lab.studies.ab.simulator import next_turn
from heartsay_lab.studies.ab.speech import SpokenTurns

# Fixed, so that "last month" means the same on whatever day a run is resumed.
TODAY = datetime(2025, 2, 17, 19, tzinfo=UTC)
VISITS, BETWEEN_VISITS = 3, timedelta(days=3)


@dataclass
class Simulation:
    """Plays scenarios. Each has `turns` turns, and then up to `max_turns` until the simulator is done."""

    runtime: Runtime
    folder: RunFolder
    simulator: Role
    seed: int
    turns: int
    max_turns: int
    spoken: bool
    retries: Retries = field(default_factory=Retries)
    _item_seed: int = 0
    _setting_up: Lock = field(default_factory=Lock)
    """Conversations may run side by side, but start one at a time: they share the seed, and what loads on first use."""

    def play(self, persona: Persona, number: int, name: str) -> dict[str, Any]:
        """The transcript of scenario `number`, counted from 1, under the condition `name`. It may have a `failure`."""
        condition, scenario = CONDITIONS[name], persona.scenarios[number - 1]
        turns: list[dict[str, Any]] = []
        record = {"persona": persona.name, "scenario": number, "condition": name, "turns": turns, "failure": None}
        try:
            with ExitStack() as opened:
                with self._setting_up:
                    speech = SpokenTurns(self.runtime) if self.spoken else None
                    known = self._starting_memory(persona, condition)
                    memory, settings = opened.enter_context(self._memory(condition, known, TODAY))
                    # The same in every condition, so that a difference is the condition's.
                    self._reseed(persona.name, number)
                    conversation = self._start(condition, persona, memory, settings, TODAY)
                    opened.callback(conversation.close)
                    simulator = opened.enter_context(closing(self.simulator.restarted()))
                words: str | None = scenario.opening
                while words:
                    turns.append(self._turn(conversation, words, speech))
                    if len(turns) == self.max_turns:
                        break
                    said = [(turn["said"], turn["reply"]) for turn in turns]
                    words = next_turn(simulator, persona, scenario, said, may_end=len(turns) >= self.turns)
        except FailedError as error:
            return record | {"failure": str(error), "raw": error.raw}
        if speech:
            speech.save(self.folder.path / "audio" / f"{persona.key}-{number:02}-{name}.wav")
        return record

    def _turn(self, conversation: Conversation, words: str, speech: SpokenTurns | None) -> dict[str, Any]:
        heard: tuple[str, Reading | None] = speech.hear(words) if speech else (words, None)
        result, reply = take_text_turn(conversation, self.retries, *heard)
        if speech:
            speech.answer(result.reply)
        written = sum(len(clause.text.split()) for clause in reply.said if not clause.from_llm)
        return {"said": words, "written_words": written} | result.to_json()

    def _starting_memory(self, persona: Persona, condition: Condition) -> list[dict[str, Any]]:
        """The export of what Heartsay knows as a scenario starts. It is built once for a persona."""
        if condition.memory in ("none", "pasted"):
            return []
        build = self._visits if condition.memory == "visits" else self._seeded
        known = self.folder.records("memories").once(f"{persona.key}/{condition.memory}", lambda: build(persona))
        return list(known["export"])

    def _seeded(self, persona: Persona) -> dict[str, Any]:
        with self._memory(CONDITIONS[FULL], [], TODAY - BETWEEN_VISITS) as (memory, _):
            for fact in persona.facts.values():
                memory.add_fact(USER, fact.text)
            return {"export": list(memory.export(USER))}

    def _visits(self, persona: Persona) -> dict[str, Any]:
        """The person mentions the facts over several visits, and Heartsay keeps what it makes of them."""
        facts, full = [fact.text for fact in persona.facts.values()], CONDITIONS[FULL]
        export: list[dict[str, Any]] = []
        for visit in range(VISITS):
            day = TODAY - (VISITS - visit) * BETWEEN_VISITS
            self._reseed(persona.name, "visit", visit)
            with self._memory(full, export, day) as (memory, settings):
                with closing(self._start(full, persona, memory, settings, day)) as conversation:
                    for words in facts[visit * len(facts) // VISITS : (visit + 1) * len(facts) // VISITS]:
                        self._turn(conversation, words, None)
                with closing(Extractor(memory, self.runtime.llm)) as extractor:
                    self.retries.run(lambda _: _extract_facts(extractor))
                export = list(memory.export(USER))
        return {"export": export}

    @contextmanager
    def _memory(
        self, condition: Condition, export: list[dict[str, Any]], now: datetime
    ) -> Iterator[tuple[Memory, Settings]]:
        settings = conditions.settings_for(condition, self.runtime.settings)
        with temporary_memory(self.runtime, settings, lambda: now) as memory:
            if export:
                import_turns(memory, USER, export)
            yield memory, settings

    def _start(
        self, condition: Condition, persona: Persona, memory: Memory, settings: Settings, now: datetime
    ) -> Conversation:
        facts = [fact.text for fact in persona.facts.values()]
        settings = with_changes(settings, llm={"seed": self._item_seed})
        return conditions.start(condition, settings, self.runtime.perceiver, memory, self.runtime.llm, facts, now)

    def _reseed(self, *names: object) -> None:
        self._item_seed = derived_seed(self.seed, *names)
        for model in (self.runtime.llm, self.simulator.model):
            _seed(model, self._item_seed)


def _seed(model: LanguageModel, seed: int) -> None:
    """An embedded model seeds each new chat from its settings. An endpoint keeps the run's one seed."""
    if settings := getattr(model, "settings", None):
        vars(model)["settings"] = settings.model_copy(update={"seed": seed})


def _extract_facts(extractor: Extractor) -> None:
    while extractor.step(USER, Event()):
        pass
    if extractor.failure:
        raise extractor.failure
