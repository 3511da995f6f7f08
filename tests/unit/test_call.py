"""Turn-taking through a real AgentSession, on fake models and a simulated clock."""

import asyncio
import threading
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import psutil
import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.config import TurnSettings
from heartsay.dialogue import APOLOGY
from heartsay.errors import EndpointError, StoreError
from heartsay.voice.session import Call
from voice_fakes import NOISE, WORD_SECONDS, HummingSpeaker, LevelAnalyzer, SimulatedTransport, silence

RECIPE = "Rinse the rice well. Boil the water first. Add the salt last."
LONG = "One two three four five six seven eight nine ten eleven twelve. " * 3


@pytest.fixture
def dial(converse):
    @asynccontextmanager
    async def connect(*replies):
        tasks = asyncio.all_tasks()
        it = SimpleNamespace(llm=ScriptedLlm(*replies), analyzer=LevelAnalyzer(), speaker=HummingSpeaker(), turns=[])
        it.call = Call(converse(it.llm), it.analyzer, it.speaker, TurnSettings(), it.turns.append)
        it.transport, it.speech = SimulatedTransport(it.call), it.analyzer.speech
        async with it.call.connected(it.transport):
            yield it
        await asyncio.sleep(0)
        assert asyncio.all_tasks() <= tasks, "The call left a task running."

    return connect


async def ask(it, text, then_seconds):
    """Say something, and let its reply play for a time."""
    before = len(it.transport.replies)
    it.transport.queue(it.speech(text))
    await it.transport.run(until=lambda: len(it.transport.replies) > before)
    await it.transport.run(then_seconds)


def transcripts(it):
    return [turn.perception.transcript for turn in it.turns]


async def test_a_turn_is_heard_answered_and_stored(dial, store):
    async with dial(RECIPE) as it:
        it.transport.queue(it.speech("I keep bees."))
        await it.transport.finish()
        assert [(turn.perception.transcript, turn.reply) for turn in it.turns] == [("I keep bees.", RECIPE)]
        assert it.transport.seconds_played == [pytest.approx(12 * WORD_SECONDS, abs=0.01)]
        assert len(it.llm.requests) == 1
    assert [fact.text for fact in store.facts("nadia")] == ["I keep bees."]


async def test_sound_without_words_makes_no_turn(dial):
    async with dial() as it:
        it.transport.queue(silence(1), it.speech(NOISE), silence(1))
        await it.transport.finish()
        assert (it.turns, it.llm.requests, it.transport.replies) == ([], [], [])


@pytest.mark.parametrize("sound", ["uh-huh", "Right.", "Sure.", NOISE, "three four five"])
async def test_backchannels_noise_and_echo_do_not_end_a_reply(dial, sound):
    async with dial(LONG) as it:
        await ask(it, "Write me the numbers.", 2)
        it.transport.queue(it.speech(sound), silence(3), it.speech(sound))
        await it.transport.finish()
        assert [turn.interrupted for turn in it.turns] == [False]
        assert it.transport.seconds_played == [pytest.approx(36 * WORD_SECONDS, abs=0.01)]
        assert len(it.llm.requests) == 1


async def test_stop_ends_a_reply_for_good(dial):
    async with dial(LONG, f"Okay. {LONG}") as it:
        await ask(it, "Count for me.", 2)
        it.transport.queue(it.speech("No, stop."))
        await it.transport.finish()
        assert transcripts(it) == ["Count for me.", "No, stop."]
        assert it.transport.seconds_played[0] < 2.3
        assert len(it.turns[1].reply.split()) <= 4


async def test_turns_are_reported_in_order_when_the_first_waits_longer_for_the_store(dial, monkeypatch):
    waits, second_stored = [], threading.Event()

    def wait(seconds):
        waits.append(seconds)
        if len(waits) == 1:
            second_stored.wait()
            # Room for the second turn to overtake, if it can.
            time.sleep(0.2)
        second_stored.set()

    async with dial(LONG) as it:
        monkeypatch.setattr(it.call.conversation.profile.recorder, "wait", wait)
        try:
            await ask(it, "Count for me.", 2)
            it.transport.queue(it.speech("No, stop."))
            await it.transport.finish()
        finally:
            second_stored.set()
        assert transcripts(it) == ["Count for me.", "No, stop."]


async def test_a_short_answer_after_a_question_is_a_turn(dial):
    async with dial("Shall I go on?") as it:
        for words in ("Read to me.", "Yes."):
            it.transport.queue(it.speech(words))
            await it.transport.finish()
        assert transcripts(it) == ["Read to me.", "Yes."]


async def test_noise_before_the_reply_does_not_cancel_it(dial):
    async with dial(RECIPE) as it:
        it.transport.queue(it.speech("What goes with leeks?"), silence(0.4), it.speech(NOISE))
        await it.transport.finish()
        assert [turn.reply for turn in it.turns] == [RECIPE]
        assert sum(it.transport.seconds_played) == pytest.approx(12 * WORD_SECONDS, abs=0.01)


@pytest.mark.parametrize("first", ["I left the key with", "I left the key."])
@pytest.mark.parametrize("pause", [0.3, 0.5, 0.55, 0.6, 0.8, 1.1])
async def test_a_pause_inside_a_turn_gives_one_turn_and_one_whole_answer(dial, first, pause):
    async with dial(RECIPE) as it:
        it.transport.queue(it.speech(first), silence(pause), it.speech("my neighbour Odile."))
        await it.transport.finish()
        assert [(turn.perception.transcript, turn.reply) for turn in it.turns] == [
            (f"{first} my neighbour Odile.", RECIPE)
        ]
        assert it.transport.seconds_played[-1] == pytest.approx(12 * WORD_SECONDS, abs=0.01)
        assert it.call.session.agent_state == "listening"


async def test_history_holds_only_what_was_heard(dial):
    async with dial(RECIPE, "Go ahead then.") as it:
        await ask(it, "How is rice cooked?", 4 * WORD_SECONDS - 0.1)
        it.transport.queue(it.speech("Which rice though?"))
        await it.transport.finish()
        assert (it.turns[0].reply, it.turns[0].interrupted) == ("Rinse the rice well.", True)
        assert it.llm.requests[-1].messages[-2].text == "Rinse the rice well."


async def test_a_revision_is_remembered_once_from_the_final_words(dial, store):
    async with dial() as it:
        it.transport.queue(it.speech("I start on Monday"), silence(0.3), it.speech("no, Thursday."))
        await it.transport.finish()
    assert [each.cancel.is_set() for each in it.llm.requests[:-1]] == [True]
    assert {memory.text for memory in store.recall("nadia", "start")} == {"I start on Monday no, Thursday."}
    assert store.get_state("nadia", "voice-baseline") == b"."


async def test_a_long_monologue_is_heard_whole(dial):
    words = [f"w{at}" for at in range(150)]
    async with dial() as it:
        it.transport.queue(it.speech(" ".join(words[:30])), silence(0.3), it.speech(" ".join(words[30:])))
        await it.transport.finish()
        assert list(dict.fromkeys(transcripts(it)[0].split())) == words


async def test_a_failing_llm_gets_an_apology_and_the_next_turn_works(dial):
    async with dial(EndpointError("down"), RECIPE) as it:
        for words in ("Hello there.", "Hello again."):
            it.transport.queue(it.speech(words))
            await it.transport.finish()
        assert [turn.reply for turn in it.turns] == [APOLOGY, RECIPE]


async def test_failed_transcription_gets_an_apology_and_the_next_turn_works(dial):
    async with dial(RECIPE) as it:
        for it.analyzer.failing in (True, False):
            it.transport.queue(it.speech("Hello there."))
            await it.transport.finish()
        assert it.transport.seconds_played[0] == pytest.approx(len(APOLOGY.split()) * WORD_SECONDS, abs=0.01)
        assert len(it.transport.replies) == 2
        assert [turn.reply for turn in it.turns] == [RECIPE]


@pytest.mark.parametrize("fails", [False, True])
async def test_a_stuck_store_does_not_hold_up_replies(dial, store, monkeypatch, caplog, fails):
    monkeypatch.setattr("heartsay.voice.commit.STORE_SECONDS", 0)
    back, add_turn = threading.Event(), store.add_turn

    def stuck(*arguments, **options):
        if fails and not back.is_set():
            raise StoreError("The disk is full: free some space.")
        back.wait()
        return add_turn(*arguments, **options)

    monkeypatch.setattr(store, "add_turn", stuck)
    async with dial(LONG, RECIPE) as it:
        try:
            await ask(it, "I play the cello.", 1)
            it.transport.queue(it.speech("Never mind that."))
            await it.transport.finish()
            assert [turn.interrupted for turn in it.turns] == [True, False]
            assert store.facts("nadia") == []
        finally:
            back.set()
    assert [fact.text for fact in store.facts("nadia")] == ["I play the cello."]
    assert ("The disk is full" in caplog.text) == fails


async def test_hanging_up_mid_reply_keeps_the_turn_and_leaks_nothing(dial):
    counts = []
    for _ in range(6):
        async with dial(LONG) as it:
            await ask(it, "I keep bees.", 0.5)
        assert [turn.interrupted for turn in it.turns] == [True]
        ours = [each for each in threading.enumerate() if each.name.startswith(("heartsay-stt", "heartsay-reply"))]
        counts.append((len(ours), len(psutil.Process().net_connections("all"))))
    assert set(counts) == {(0, counts[0][1])}
