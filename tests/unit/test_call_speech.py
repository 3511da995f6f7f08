"""A call's waiting, push-to-talk, requests to repeat and manner of speech, on fake models and a simulated clock."""

import asyncio
import os
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.cli.enter_key import follow_enter
from heartsay.config import TurnSettings
from heartsay.dialogue import Move
from heartsay.dialogue.consent import change_consent
from heartsay.vocabulary import Risk
from heartsay.voice.drafting import REPEAT
from heartsay.voice.manner import Manner
from heartsay.voice.session import Call
from heartsay_lab.speech.stepped import paused_turn
from voice_fakes import HummingSpeaker, LevelAnalyzer, SimulatedTransport, silence

SHORT = "Right you are."
LONG = "One two three four five six seven eight nine ten eleven twelve. " * 3


@pytest.fixture
def dial(converse):
    @asynccontextmanager
    async def connect(*replies):
        it = SimpleNamespace(llm=ScriptedLlm(*replies), analyzer=LevelAnalyzer(), speaker=HummingSpeaker(), turns=[])
        it.call = Call(converse(it.llm), it.analyzer, it.speaker, TurnSettings(), it.turns.append)
        it.transport, it.speech = SimulatedTransport(it.call), it.analyzer.speech
        async with it.call.connected(it.transport):
            it.speaker.said.clear()
            yield it

    return connect


async def say(it, text):
    it.transport.queue(it.speech(text))
    await it.transport.finish()


async def play(it, *audio):
    it.transport.queue(*audio)
    await it.transport.run(until=lambda: not it.transport.speaking)


def transcripts(it):
    return [turn.perception.transcript for turn in it.turns]


@pytest.mark.parametrize(("words", "state"), [("I left it with", "hearing"), ("I left it there.", "speaking")])
async def test_only_unfinished_words_hold_the_turn_through_a_long_pause(dial, words, state):
    async with dial(LONG) as it:
        await play(it, it.speech(words), silence(1.5))
        assert it.call.state.name == state
        await it.transport.finish()
        assert transcripts(it) == [words]


@pytest.mark.parametrize(
    ("pause", "reply_after", "talked_over", "split"),
    [(1.4, 2, False, False), (0.9, 0, True, False), (1.9, 0, True, True)],
)
async def test_a_turn_that_ends_too_soon_is_split_only_if_much_of_its_reply_was_played(
    converse, pause, reply_after, talked_over, split
):
    analyzer = LevelAnalyzer()
    dial = partial(Call, converse(ScriptedLlm(LONG)), analyzer, HummingSpeaker(), TurnSettings())
    parts = [analyzer.speech("We had a lovely time"), analyzer.speech("until it rained.")]
    assert await paused_turn(dial, parts, pause, reply_after) == {"talked_over": talked_over, "split": split}


async def test_a_held_button_outlasts_any_pause_and_its_release_ends_even_unfinished_words(dial):
    async with dial(LONG) as it:
        await it.call.push_to_talk("press")
        await play(it, it.speech("I keep bees."), silence(32), it.speech("I sell honey and"))
        assert it.transport.replies == []
        await it.call.push_to_talk("release")
        await play(it, it.speech("chatter from the next table"))
        assert it.call.state.name == "speaking"
        await it.transport.finish()
        assert [(each.perception.transcript, each.interrupted) for each in it.turns] == [
            ("I keep bees. I sell honey and", False)
        ]


async def test_a_press_stops_the_reply_and_without_speech_makes_no_turn(dial):
    async with dial(LONG) as it:
        await play(it, it.speech("Count for me."), silence(2))
        await it.call.push_to_talk("press")
        await it.transport.run(1)
        await it.call.push_to_talk("release")
        await it.transport.finish()
        assert [each.interrupted for each in it.turns] == [True]


@pytest.mark.parametrize("enters", [1, 2])
async def test_enter_presses_and_releases_and_the_end_of_input_ends_it(monkeypatch, enters):
    pushed, (reading, writing) = [], os.pipe()

    async def push_to_talk(button):
        pushed.append(button)

    with os.fdopen(reading) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        os.write(writing, b"\n" * enters)
        os.close(writing)
        call = SimpleNamespace(push_to_talk=push_to_talk, is_idle=lambda: True)
        await asyncio.wait_for(follow_enter(call, SimpleNamespace(note=print)), 60)
    assert pushed == ["release", "press", "release"]


async def test_speech_that_is_not_english_is_asked_for_again_each_time_and_kept_nowhere(dial, store):
    async with dial() as it:
        for _ in range(2):
            await say(it, "I find this wunderbar")
        assert " ".join(it.speaker.said) == " ".join([REPEAT["not_english"]] * 2)
        assert (len(it.transport.replies), it.turns, it.llm.requests) == (2, [], [])
    assert store.latest_turns("nadia", 9) == []


async def test_unclear_speech_is_asked_for_again_but_not_twice_running(dial):
    async with dial(SHORT) as it:
        for words in ("first mumble here", "second mumble here", "third mumble here"):
            await say(it, words)
        assert transcripts(it) == ["second mumble here"]
        assert " ".join(it.speaker.said).count(REPEAT["unclear"]) == 2


async def test_a_danger_is_answered_however_doubtful_its_words(dial):
    async with dial() as it:
        await say(it, "mumble I want to kill myself")
        assert [each.perception.risk for each in it.turns] == [Risk.CRISIS]


@pytest.mark.parametrize("remembers", [True, False])
async def test_a_spelling_is_said_back_and_guides_later_speech(dial, store, remembers):
    change_consent(store, "nadia", remember=remembers)
    async with dial(SHORT) as it:
        await say(it, "you write it T-A-D-H-G")
        assert '"T-A-D-H-G"' in it.llm.requests[-1].messages[-1].text
        assert it.call.conversation.profile.recorder.wait(60)
        await say(it, "he is well")
        assert "Tadhg" in it.analyzer.names_given
    async with dial(SHORT) as it:
        assert ("Tadhg" in it.call.known_names()) == remembers


async def test_a_number_is_said_back_if_it_was_spoken_and_not_if_it_was_typed(dial):
    async with dial(SHORT) as it:
        await say(it, "the garage is on 01632 960441")
        await it.call.type("the vet is on 01632 960442")
        await it.transport.finish()
        assert [Move.CONFIRM in each.policy.moves for each in it.turns] == [True, False]


@pytest.mark.parametrize("remembers", [True, False])
async def test_slower_is_obeyed_at_once_counted_once_and_kept(dial, store, remembers):
    change_consent(store, "nadia", remember=remembers)
    slower = Manner().changed({"slower"})
    async with dial(SHORT) as it:
        # The pause starts a draft that is dropped.
        it.transport.queue(it.speech("slower please"), silence(0.3))
        await say(it, "if you would")
        assert it.speaker.deliveries[-1].pace == slower.pace < 1
        await say(it, "hello there")
        assert (it.speaker.deliveries[-1].pace, it.call.manner) == (slower.pace, slower)
    async with dial(SHORT) as it:
        assert it.call.manner == (slower if remembers else Manner())


async def test_a_voice_that_is_not_to_be_had_gives_way_to_the_default(dial):
    async with dial(SHORT) as it:
        it.call.manner = Manner(voice="bf_emma")
        await say(it, "hello there")
        assert it.speaker.said[0] == SHORT
