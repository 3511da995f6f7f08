"""Speech through a real LiveKit server, with the real models and a scripted LLM."""

import asyncio

import pytest
from rapidfuzz import fuzz
from rapidfuzz.utils import default_process

from heartsay.accounts import Accounts
from heartsay.rooms.sign_in import SIGNED_IN
from heartsay_audio import RATE
from heartsay_audio.files import resample
from room_clients import NO_LIVEKIT, TELEPHONE_RATE, URL, eventually, joined, own_server, working

PHONE, PIN = "+15550100199", "739182"
FACT, QUESTION = "My sister lives in London.", "Where does my sister live?"
REPLIES = (
    "That is a wonderful city to visit.",
    "She lives a long way from here.",
    "I hope that you see her soon.",
)


@pytest.fixture
def server(lacking):
    return own_server() if URL else lacking(NO_LIVEKIT)


@pytest.fixture
def warm(server, runtime, script, same_voice):
    script(*REPLIES)
    runtime.warm_up()
    return runtime


def likeness(first, second):
    return fuzz.ratio(first, second, processor=default_process)


def recalls_london(turn):
    return any("london" in memory["text"].lower() for memory in turn["memories"])


async def test_a_client_speaks_hears_the_reply_and_is_remembered_on_rejoining(server, warm, say):
    fact, question = say(FACT), say(QUESTION)
    async with working(warm, server):
        async with joined(server, "visit", "nadia") as nadia:
            await nadia.open_microphone()
            await nadia.told("an AI")
            await nadia.quiet()
            nadia.take_sound()
            turn = await nadia.speak(fact)
            await nadia.quiet()
        async with joined(server, "visit", "nadia") as back:
            await back.open_microphone()
            await back.told("Hello again")
            again = await back.speak(question)
    assert likeness(turn["transcript"], FACT) > 75
    assert turn["emotion"]["voice"]
    assert likeness(await asyncio.to_thread(warm.analyzer.transcribe, nadia.take_sound()), turn["reply"]) > 60
    own = [message for message in nadia.messages if message.sender == "nadia"]
    assert (own[-1].text, own[-1].attributes["lk.transcription_final"]) == (turn["transcript"], "true")
    assert {message.attributes["lk.segment_id"] for message in own} == {own[-1].attributes["lk.segment_id"]}
    assert own[-1].attributes["lk.transcribed_track_id"] == nadia.microphone.sid
    assert nadia.captions[-1].text == turn["reply"]
    assert recalls_london(again)
    assert again["session"] != turn["session"]


async def test_a_caller_at_8_khz_is_a_guest_until_they_key_in_their_pin(server, warm, say):
    accounts, question = Accounts(warm.settings.data_dir), say(QUESTION)
    accounts.add("nadia", PHONE)
    accounts.set_pin("nadia", PIN)
    warm.memory.add_turn("nadia", id="t1", session="earlier", role="user", text=FACT)
    attributes = {"sip.phoneNumber": PHONE, "sip.callStatus": "active"}
    async with (
        working(warm, server),
        joined(server, "line", f"sip_{PHONE}", telephone=True, attributes=attributes) as caller,
    ):
        await caller.open_microphone()
        await eventually(lambda: len(caller.take_sound()))
        # Speaking over the welcome stops it.
        as_guest = await caller.speak(question)
        await caller.key_in(f"{PIN}#")
        await caller.told(SIGNED_IN)
        await caller.quiet()
        caller.take_sound()
        as_nadia = await caller.speak(question)
        await caller.quiet()
    assert likeness(as_guest["transcript"], QUESTION) > 75
    assert as_guest["memories"] == []
    assert recalls_london(as_nadia)
    heard = await asyncio.to_thread(warm.analyzer.transcribe, resample(caller.take_sound(), TELEPHONE_RATE, RATE))
    assert likeness(heard, as_nadia["reply"]) > 60
    asked = [row["text"] for row in warm.memory.export("nadia") if row.get("role") == "user"]
    assert asked == [FACT, as_nadia["transcript"]]
