"""When extraction runs: never while a turn needs the cores, and for every user in rotation."""

from contextlib import closing
from queue import Queue

import pytest

from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import CHECKS, ClauseLlm
from heartsay.config import Settings
from heartsay.dialogue import Conversation
from heartsay.dialogue.consent import change_consent
from heartsay.dialogue.extraction import ExtractionScheduler
from heartsay.errors import InputError
from heartsay.memory import Extractor, Memory, MemorySettings
from memory_fakes import WordEmbedder, feel

PATIENCE = 30


class Endless:
    """An extractor whose every step lasts until it is cancelled."""

    failure = None

    def __init__(self):
        self.steps, self.closed = Queue(), 0

    def step(self, user, cancel, only=None):
        self.steps.put((user, only, cancel))
        return not cancel.wait()

    def close(self):
        self.closed += 1

    def next_step(self):
        return self.steps.get(timeout=PATIENCE)


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path, WordEmbedder(), MemorySettings(), feel=feel, checks=CHECKS) as opened:
        yield opened


@pytest.mark.parametrize(
    ("shares_cores", "whose", "stops"), [(True, "piet", True), (False, "piet", False), (False, "nadia", True)]
)
def test_it_gives_way_to_a_turn_that_needs_its_cores_and_then_goes_on(memory, shares_cores, whose, stops):
    with closing(ExtractionScheduler(memory, extractor := Endless(), shares_cores=shares_cores)) as scheduler:
        scheduler.add("nadia", ["t1"])
        *_, cancel = extractor.next_step()
        scheduler.pause("a turn", whose, wait=True)
        assert (cancel.is_set(), extractor.steps.empty()) == (stops, True)
        scheduler.resume("a turn")
        assert not stops or extractor.next_step()[:2] == ("nadia", {"t1"})


def test_users_are_served_in_rotation_unless_they_have_refused(memory):
    change_consent(memory, "zed", remember=False)
    with closing(ExtractionScheduler(memory, extractor := Endless())) as scheduler:
        with scheduler.giving_way():
            for user in ("zed", "nadia", "piet"):
                scheduler.add(user)
        served = []
        for _ in range(4):
            user, _, cancel = extractor.next_step()
            served.append(user)
            cancel.set()
    assert served == ["nadia", "piet"] * 2


def test_a_deletion_stops_the_step_under_way_and_drops_its_cache(memory):
    with closing(ExtractionScheduler(memory, extractor := Endless())) as scheduler:
        scheduler.add("nadia")
        *_, cancel = extractor.next_step()
        scheduler.drop_cache()
        extractor.next_step()
        assert (cancel.is_set(), extractor.closed) == (True, 1)


def conversation(memory, scheduler, seconds):
    settings = Settings(extraction={"exit_seconds": seconds})
    return Conversation("nadia", settings, PERCEIVER, memory, ScriptedLlm(), extraction=scheduler)


def test_a_conversation_ends_with_its_own_turns_read(memory):
    with closing(ExtractionScheduler(memory, Extractor(memory, ClauseLlm()))) as scheduler:
        with closing(conversation(memory, scheduler, PATIENCE)) as talking:
            talking.say("I keep bees.")
        assert [fact.text for fact in memory.facts("nadia")] == ["I keep bees."]


def test_the_wait_at_its_end_is_bounded(memory, caplog):
    caplog.set_level("INFO")
    with closing(ExtractionScheduler(memory, Endless())) as scheduler:
        with closing(conversation(memory, scheduler, 0.01)) as talking:
            talking.say("I keep bees.")
        assert "memory extract" in caplog.text


def test_a_refused_turn_does_not_leave_extraction_paused(memory):
    with (
        closing(ExtractionScheduler(memory, extractor := Endless())) as scheduler,
        closing(conversation(memory, scheduler, 0)) as talking,
    ):
        with pytest.raises(InputError):
            talking.say(" ")
        assert extractor.next_step()[0] == "nadia"
