"""Faults that other voice agents have had, on fake models and a simulated clock. test_call.py holds the rest."""

import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from itertools import cycle, groupby, islice
from types import SimpleNamespace

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.config import TurnSettings
from heartsay.voice.events import ReplyClause, StateChanged
from heartsay.voice.session import Call
from heartsay_lab.speed.strain import open_resources
from voice_fakes import NOISE, WORD_SECONDS, HummingSpeaker, LevelAnalyzer, SimulatedTransport, silence

RECIPE = "Rinse the rice. Boil the water. Add the salt."
LONG = "One two three four five six seven eight nine ten eleven twelve. " * 3


@pytest.fixture
def dial(converse):
    @asynccontextmanager
    async def connect(*replies):
        it = SimpleNamespace(llm=ScriptedLlm(*replies), analyzer=LevelAnalyzer(), turns=[], events=[])
        it.call = Call(
            converse(it.llm), it.analyzer, HummingSpeaker(), TurnSettings(), it.turns.append, it.events.append
        )
        it.transport, it.speech = SimulatedTransport(it.call), it.analyzer.speech
        async with it.call.connected(it.transport):
            yield it

    return connect


def state(it):
    return next((each.state for each in reversed(it.events) if isinstance(each, StateChanged)), "listening")


def captions(it):
    return " ".join(each.text for each in it.events if isinstance(each, ReplyClause))


async def ask(it, text, then_seconds):
    before = len(it.transport.replies)
    it.transport.queue(it.speech(text))
    await it.transport.run(until=lambda: len(it.transport.replies) > before)
    await it.transport.run(then_seconds)


async def turn(it, *audio):
    it.transport.queue(*audio)
    await it.transport.finish()


async def eventually(condition):
    """Threads and tasks that have been told to end take a moment to do so."""
    for _ in range(6000):
        if condition():
            return True
        await asyncio.sleep(0.01)
    return False


@pytest.mark.parametrize("pause", [1.5, 1.7, 1.8, 1.9])
async def test_a_pause_that_ends_as_the_reply_starts(dial, pause):
    async with dial(RECIPE) as it:
        await turn(it, it.speech("I left the spare key with"), silence(pause), it.speech("my neighbour Odile."))
        assert [(each.perception.transcript, each.reply) for each in it.turns] == [
            ("I left the spare key with my neighbour Odile.", RECIPE)
        ]
        assert it.transport.seconds_played[-1] == pytest.approx(9 * WORD_SECONDS, abs=0.01)
        assert state(it) == "listening"


async def test_a_cut_while_playback_is_paused_keeps_only_what_was_played(dial):
    async with dial(RECIPE, "Go ahead then.") as it:
        await ask(it, "How is it cooked?", 3 * WORD_SECONDS - 0.1)
        it.transport.queue(it.speech(f"{NOISE} {NOISE} Which sort though?"))
        await it.transport.run(1.5 * WORD_SECONDS)
        paused_at = it.transport.playout.played
        await it.transport.run(0.5 * WORD_SECONDS)
        assert it.transport.playout.played == paused_at > 0
        await it.transport.finish()
        assert (it.turns[0].reply, it.turns[0].interrupted) == ("Rinse the rice.", True)
        assert not any("salt" in message.text for message in it.llm.requests[-1].messages)


async def test_a_cut_before_any_audio_leaves_no_empty_message(dial):
    async with dial(RECIPE, "Go ahead then.") as it:
        it.transport.queue(it.speech("How is it cooked?"))
        await it.transport.run(until=lambda: state(it) == "thinking")
        await it.call.interrupt()
        assert it.transport.replies == []
        await turn(it, it.speech("Which sort though?"))
        messages = [message.text for message in it.llm.requests[-1].messages]
        assert all(text.strip() and "Rinse" not in text for text in messages)
        assert "How is it cooked?" in messages[-1]


async def test_reasoning_reaches_neither_captions_nor_history_nor_disk(dial, tmp_path):
    async with dial(["<thi", "nk>They sound knackered.</th", "ink>Have an early night."], "Right you are.") as it:
        await turn(it, it.speech("I worked late."))
        assert captions(it) == it.turns[0].reply == "Have an early night."
        await turn(it, it.speech("I will."))
        assert it.llm.requests[-1].messages[-2].text == "Have an early night."
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert (b"early night" in stored, b"knackered" in stored) == (True, False)


async def test_captions_keep_the_written_form(dial):
    written = "Well... Mrs Adair paid $14 back in 1987."
    async with dial([f"{word} " for word in written.split()]) as it:
        await turn(it, it.speech("Mrs Adair paid $14 in 1987."))
        assert captions(it) == written


@pytest.mark.parametrize("reply", ["", "   ", "?!"])
async def test_a_reply_without_words_ends_in_listening(dial, reply):
    async with dial(reply) as it:
        await turn(it, it.speech("Hello there."))
        assert ([each.replaced for each in it.turns], state(it)) == ([True], "listening")


async def test_a_stuck_store_adds_nothing_to_the_wait(dial, store, monkeypatch):
    monkeypatch.setattr("heartsay.voice.commit.STORE_SECONDS", 0)
    back, add_turn = threading.Event(), store.add_turn
    monkeypatch.setattr(store, "add_turn", lambda *given, **named: back.wait() and add_turn(*given, **named))

    async def blocks_to_second_reply():
        async with dial(RECIPE) as it:
            try:
                await turn(it, it.speech("I've taken up the cello."))
                blocks = []
                it.transport.tap = lambda said, played: blocks.append(played)
                await ask(it, "It is hard work.", 0)
                return len(blocks)
            finally:
                back.set()

    stuck = await blocks_to_second_reply()
    assert stuck == pytest.approx(await blocks_to_second_reply(), abs=5)


async def test_a_monologue_of_four_minutes_is_heard_whole(dial):
    words = list(islice(cycle(f"w{at}" for at in range(150)), 760))
    async with dial() as it:
        breaths = (it.speech(" ".join(words[at : at + 19])) for at in range(0, len(words), 19))
        it.transport.queue(*(audio for breath in breaths for audio in (breath, silence(0.3))))
        await it.transport.run(240)
        await it.transport.finish()
        # A word on the edge of two parts is a steady level in both.
        assert [[word for word, _ in groupby(each.perception.transcript.split())] for each in it.turns] == [words]
        assert len(it.transport.replies) == 1


async def test_twenty_barge_ins_leave_the_call_as_they_found_it(dial):
    async with dial(RECIPE, *(f"Reply{at} " + LONG for at in range(20)), RECIPE) as it:
        await turn(it, it.speech("Hello there."))
        tasks = len(asyncio.all_tasks())
        for at in range(20):
            await ask(it, f"Question number {at}.", 1)
        await turn(it, it.speech("How is it cooked?"))
        assert [each.interrupted for each in it.turns] == [False, *[True] * 20, False]
        assert it.transport.seconds_played[-1] == pytest.approx(9 * WORD_SECONDS, abs=0.01)
        assert (state(it), it.call.session.agent_state) == ("listening", "listening")
        assert await eventually(lambda: len(asyncio.all_tasks()) <= tasks)


async def test_fifty_calls_leave_no_task_thread_or_file(dial):
    # The loop's own pool adds a thread whenever two jobs overlap, and keeps it.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    gc.collect()
    for number in range(50):
        async with dial(RECIPE) as it:
            await (ask(it, "Hello.", 0.2) if number % 2 else turn(it, it.speech("Hello.")))
        assert [each.interrupted for each in it.turns] == [bool(number % 2)]
        if not number:
            first = open_resources()
    assert await eventually(lambda: all(count <= first[name] for name, count in open_resources().items())), (
        first,
        open_resources(),
    )
