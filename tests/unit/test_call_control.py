"""A call steered from outside, and one whose stages hang."""

import asyncio
import threading
from contextlib import asynccontextmanager
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.config import TurnSettings
from heartsay.dialogue import APOLOGY, Move
from heartsay.dialogue.exercises import EXERCISES
from heartsay.errors import InputError
from heartsay.voice.events import ReplyClause, StateChanged, Transcribed
from heartsay.voice.session import Call, Hearing
from heartsay.voice.timing import timing
from heartsay.voice.worker import Worker
from voice_fakes import WORD_SECONDS, HummingSpeaker, LevelAnalyzer, SimulatedTransport

RECIPE = "Rinse the rice well. Boil the water first. Add the salt last."


@pytest.fixture
def dial(converse):
    @asynccontextmanager
    async def connect(*replies, **settings):
        tasks = asyncio.all_tasks()
        it = SimpleNamespace(
            llm=ScriptedLlm(*replies), analyzer=LevelAnalyzer(), speaker=HummingSpeaker(), turns=[], events=[]
        )
        it.call = Call(
            converse(it.llm), it.analyzer, it.speaker, TurnSettings(**settings), it.turns.append, it.events.append
        )
        it.transport = SimulatedTransport(it.call)
        async with it.call.connected(it.transport):
            yield it
        await asyncio.sleep(0)
        assert asyncio.all_tasks() <= tasks, "The call left a task running."

    return connect


async def say(it, text):
    it.transport.queue(it.analyzer.speech(text))
    await it.transport.finish()


async def test_events_follow_a_turn(dial):
    async with dial(RECIPE) as it:
        await say(it, "I keep bees on the roof.")
    states = [each.state for each in it.events if isinstance(each, StateChanged)]
    assert states == ["hearing", "thinking", "speaking", "listening"]
    words = [each for each in it.events if isinstance(each, Transcribed)]
    assert not words[0].final
    assert words[-1] == Transcribed("I keep bees on the roof.", final=True)
    assert " ".join(each.text for each in it.events if isinstance(each, ReplyClause)) == RECIPE


async def test_a_greeting_gives_way_to_a_turn_that_has_been_drafted(dial):
    async with dial(RECIPE) as it:
        it.transport.queue(it.analyzer.speech("I keep bees."))
        await it.transport.run(until=lambda: it.llm.requests)
        assert isinstance(it.call.state, Hearing)
        it.call.greet()
        await it.transport.finish()
        assert [turn.reply for turn in it.turns] == [RECIPE]
        assert it.transport.seconds_played == [pytest.approx(12 * WORD_SECONDS, abs=0.01)]


async def test_a_typed_turn_is_answered_aloud(dial, store):
    async with dial(RECIPE) as it:
        with pytest.raises(InputError):
            await it.call.type("  ")
        await it.call.type("I keep bees.")
        await it.transport.finish()
        assert [(turn.perception.transcript, turn.reply) for turn in it.turns] == [("I keep bees.", RECIPE)]
        assert it.turns[0].timing.first_audio is None
        assert it.transport.seconds_played == [pytest.approx(12 * WORD_SECONDS, abs=0.01)]
    assert store.get_state("nadia", "voice-baseline") is None


@pytest.mark.parametrize("after", [0.5, 1.1, 1.45, 1.6, 2.5])
async def test_typing_takes_over_at_any_moment_of_a_spoken_turn(dial, after):
    async with dial(RECIPE) as it:
        it.transport.queue(it.analyzer.speech("I keep bees."))
        await it.transport.run(after)
        it.transport.fall_silent()
        await it.call.type("And hens.")
        await it.transport.finish()
        assert (it.turns[-1].perception.transcript, it.turns[-1].interrupted) == ("And hens.", False)
        assert [turn.perception.transcript for turn in it.turns[:-1]] == ["I keep bees."] * (after > 1)


async def test_an_interruption_keeps_what_was_heard_and_an_announcement_is_no_turn(dial):
    async with dial(RECIPE) as it:
        await it.call.type("How is rice cooked?")
        await it.transport.run(until=lambda: it.transport.replies)
        await it.transport.run(4 * WORD_SECONDS + 0.05)
        await it.call.interrupt()
        await it.call.announce("Thank you. Go on.")
        await it.transport.finish()
        assert [(turn.reply, turn.interrupted) for turn in it.turns] == [("Rinse the rice well.", True)]
        assert it.transport.seconds_played[-1] == pytest.approx(4 * WORD_SECONDS, abs=0.01)


async def test_after_a_switch_turns_belong_to_the_new_user(dial, converse, store):
    async with dial() as it:
        await say(it, "I keep bees.")
        await it.call.switch(converse(it.llm, user="omar"))
        await say(it, "I keep hens.")
        assert "bees" not in str(it.llm.requests[-1].messages)
    assert [fact.text for fact in store.facts("nadia")] == ["I keep bees."]
    assert [fact.text for fact in store.facts("omar")] == ["I keep hens."]


@pytest.mark.parametrize("hangs", [True, False])
@pytest.mark.parametrize(("stage", "method"), [("analyzer", "analyze"), ("llm", "stream"), ("speaker", "speak")])
async def test_a_stage_that_hangs_or_fails_gets_an_apology_and_the_next_turn_works(
    dial, monkeypatch, stage, method, hangs
):
    release, hung, ticks = threading.Event(), set(), count()

    def patient_worker(name, seconds, on_hang=lambda: None, progress_counter=None):
        """Any job but the one that hangs is seen to make progress, however slow the machine is."""
        return Worker(name, seconds, lambda: hung.discard(name) or on_hang(), lambda: name not in hung and next(ticks))

    monkeypatch.setattr("heartsay.voice.session.Worker", patient_worker)

    def broken(*arguments, **options):
        if hangs:
            hung.add(threading.current_thread().name)
            release.wait()
        raise RuntimeError

    try:
        async with dial(RECIPE, stage_timeout_seconds=0.2) as it:
            setattr(getattr(it, stage), method, broken)
            await say(it, "Hello there.")
            assert it.transport.seconds_played == [pytest.approx(len(APOLOGY.split()) * WORD_SECONDS, abs=0.01)]
            delattr(getattr(it, stage), method)
            await say(it, "Hello again.")
            assert (it.turns[-1].perception.transcript, it.turns[-1].reply) == ("Hello again.", RECIPE)
    finally:
        release.set()


def test_the_stages_add_up_to_the_wait():
    found = timing(10, 10.5, 10.9, {"pause": 10.1, "asr": 10.25, "plan": 10.2, "llm": 10.6, "tts": 10.7})
    assert (found.first_audio, found.first_llm_audio) == (500, 900)
    assert found.stages == {"pause": 100, "asr": 150, "plan": 0, "llm": 350, "tts": 100, "wait": 200}


async def test_the_next_prompt_is_read_while_the_reply_plays(dial):
    async with dial(RECIPE) as it:
        read = []
        it.llm.prefill = lambda messages, cancel: read.append([each.text for each in messages[-2:]])
        it.transport.queue(it.analyzer.speech("I keep bees."))
        await it.transport.run(until=lambda: it.transport.replies)
        await it.transport.run(1)
        assert (it.turns, read[-1]) == ([], [RECIPE, ""])


async def test_what_is_known_of_the_person_is_read_before_they_speak(converse):
    converse().say("I keep bees.")
    llm, read = ScriptedLlm(), []
    llm.prefill = lambda messages, cancel: read.append(messages[0].text)
    call = Call(converse(llm), LevelAnalyzer(), HummingSpeaker(), TurnSettings(), lambda turn: None)
    async with call.connected(SimulatedTransport(call)):
        await call.wait_for_workers()
    assert ["I keep bees." in text for text in read] == [False, True]


async def test_an_exercise_is_played_with_its_silences(dial):
    lines = EXERCISES[Move.BREATHE]
    async with dial() as it:
        await it.call.type("Breathe with me.")
        await it.transport.run(90, until=it.call.is_idle)
        await it.transport.finish()
        assert (it.turns[0].reply, it.llm.requests) == (" ".join(line.text for line in lines), [])
        sounding = np.concatenate(it.transport.replies[0].blocks).nonzero()[0]
        gaps = np.diff(sounding)
        assert gaps[gaps > 1] / it.transport.output_rate == pytest.approx([line.pause for line in lines[:-1]], abs=0.03)


async def test_an_exercise_stopped_in_a_silence_keeps_the_lines_that_were_heard(dial):
    heard = EXERCISES[Move.GROUND][:3]
    async with dial() as it:
        await it.call.type("Ground me.")
        await it.transport.run(until=lambda: it.transport.replies)
        await it.transport.run(sum(len(line.text.split()) * WORD_SECONDS + line.pause for line in heard) - 9)
        await say(it, "Stop.")
        assert (it.turns[0].reply, it.turns[0].interrupted) == (" ".join(line.text for line in heard), True)
        assert it.turns[1].policy.moves == (Move.YIELD,)
