"""The worker on a real LiveKit server, with real clients and scripted models."""

import asyncio
import json
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from livekit import api
from livekit.agents import AgentServer

import room_fakes
from heartsay.accounts import Accounts
from heartsay.cli import main
from heartsay.config import Settings
from heartsay.dialogue import HEARTSAY, Persona
from heartsay.errors import ConfigError
from heartsay.rooms import LiveKitServer
from heartsay.rooms.call import BUSY, GOODBYE
from heartsay.rooms.sign_in import ASK_NUMBER, NOT_PRIVATE, REFUSED, SIGNED_IN
from heartsay.rooms.text_streams import TextSender
from heartsay.voice.session import Call
from room_clients import GIVE_UP_SECONDS, KEY, NO_LIVEKIT, SECRET, URL, eventually, joined, own_server, working
from room_fakes import FakeRuntime

PIN = "739182"
HEALTH_CHECK = Path(__file__).parents[2] / "deploy/healthcheck.py"


@pytest.fixture
def server(lacking):
    return own_server() if URL else lacking(NO_LIVEKIT)


@pytest.fixture
def scripted(tmp_path):
    settings = Settings(data_dir=tmp_path, extraction={"enabled": False}, room={"max_calls": 2})
    with FakeRuntime(settings) as runtime:
        yield runtime


def recalled(turn):
    return " ".join(memory["text"] for memory in turn["memories"])


def said_by(runtime, user):
    return [fact.text for fact in runtime.memory.facts(user)]


async def test_push_to_talk_hears_only_from_press_to_release(server, scripted, monkeypatch):
    analyzer = scripted.analyzer
    analyzer.is_speech, analyzer.transcribe = lambda window: window.max() > 0.1, lambda audio: "I keep bees."
    tone, calls, call_for = scripted.speaker.speak(""), [], scripted.call_for
    scripted.call_for = lambda *arguments: calls.append(call_for(*arguments)) or calls[0]
    lines, connected = [], Call.connected
    monkeypatch.setattr(Call, "connected", lambda call, line: lines.append(line) or connected(call, line))
    attributes = {"heartsay.push_to_talk": "true"}
    async with working(scripted, server), joined(server, "noisy", "nadia", attributes=attributes) as nadia:
        push = partial(nadia.room.local_participant.publish_data, topic="heartsay.button")
        await nadia.told("an AI")
        await nadia.open_microphone()
        assert lines[0].microphone.muted
        await push("squeeze")
        assert "press, release" in (await eventually(lambda: nadia.texts("heartsay.error")))[0]
        await push("press")
        await eventually(lambda: not lines[0].microphone.muted)
        turn = asyncio.create_task(nadia.speak(np.tile(tone, 4)))
        await eventually(lambda: getattr(calls[0].state, "draft", None))
        assert nadia.turns == []
        await push("release")
        assert (await turn)["transcript"] == "I keep bees."


async def test_two_people_in_a_room_get_nothing_of_each_other_and_a_third_is_turned_away(server, scripted):
    async with working(scripted, server), AsyncExitStack() as stack:
        omar = await stack.enter_async_context(joined(server, "shared", "omar"))
        await omar.told("an AI")
        await omar.type("My dog is called Pepper.")
        await omar.quiet()
        assert len(omar.take_sound())
        received = await omar.data_bytes()

        nadia = await stack.enter_async_context(joined(server, "shared", "nadia"))
        await nadia.told("an AI")
        assert await nadia.data_bytes() > 0
        assert await omar.data_bytes() == received
        assert recalled(await nadia.type("What is my dog called?")) == ""
        await nadia.type("My dog is called Biscuit.")
        turn = await nadia.type("I'm sad today.")
        await nadia.quiet()
        assert (len(nadia.take_sound()) > 0, len(omar.take_sound())) == (True, 0)
        # Her own client sends her three short messages to the whole room. Any one turn is longer than those.
        assert await omar.data_bytes() - received < min(map(len, nadia.texts("heartsay.turn")))
        # Each is subscribed to all that the server allows, and that is one of the two voices.
        assert sorted(nadia.tracks + omar.tracks) == sorted(nadia.agent.track_publications)
        assert len(nadia.tracks) == len(omar.tracks) == 1

        caption = nadia.captions[-1]
        assert (caption.text, caption.sender) == (turn["reply"], nadia.agent.identity)
        assert caption.attributes["lk.transcription_final"] == "true"
        assert caption.attributes["lk.transcribed_track_id"] == nadia.tracks[0]
        assert json.loads(caption.attributes["lk.expression"])["mood"] == "empathetic"
        assert turn["emotion"]["family"] == "sadness"
        assert {"speaking", "listening"} <= set(nadia.states)
        assert "sad" not in json.dumps([nadia.agent.attributes, nadia.agent.metadata])

        async with joined(server, "shared", "late") as late:
            await late.told(BUSY)
            await eventually(lambda: len(late.take_sound()))
        for text, cause in ((" ", "empty"), ("x" * 40_001, "40,000")):
            await omar.room.local_participant.send_text(text, topic="lk.chat")
            await eventually(lambda cause=cause: any(cause in each for each in omar.texts("heartsay.error")))
        about_dog = recalled(await omar.type("What is my dog called?"))
        assert ("Pepper" in about_dog, "Biscuit" in about_dog) == (True, False)
    assert said_by(scripted, "nadia") == ["My dog is called Biscuit."]
    assert said_by(scripted, "omar") == ["My dog is called Pepper."]


async def test_a_long_message_arrives_whole_and_no_byte_of_it_reaches_a_third_person(server):
    text = "é🐝 x" * 20_000
    async with AsyncExitStack() as stack:
        ada, nadia, omar = [await stack.enter_async_context(joined(server, "long", name)) for name in "ABC"]
        async with TextSender(ada.room, nadia.identity) as to_nadia, TextSender(ada.room, omar.identity) as to_omar:

            async def received_by_omar():
                """The server keeps one sender's packets in order, so all that came before the mark is counted."""
                marks = len(omar.messages)
                to_omar.send("heartsay.error", "Mark.")
                await eventually(lambda: len(omar.messages) > marks)
                return await omar.data_bytes()

            first, second = await received_by_omar(), await received_by_omar()
            to_nadia.send("heartsay.turn", text)
            assert await eventually(lambda: nadia.texts("heartsay.turn")) == [text]
            # A mark grows by a byte or two with its number in the sequence. A stream's id alone takes 36.
            assert await received_by_omar() - second < second - first + 36


async def test_a_caller_without_an_id_signs_in_by_account_number_and_the_next_does_not_inherit_it(
    server, scripted, tmp_path, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    accounts = Accounts(tmp_path)
    number = accounts.add("nadia").number
    accounts.set_pin("nadia", PIN)
    scripted.conversation("nadia").say("My dog is called Biscuit.")
    # The identity is the network's word too, so it opens nothing.
    async with working(scripted, server), joined(server, "line", "nadia", telephone=True) as caller:
        await caller.told(ASK_NUMBER)
        with monkeypatch.context() as patch:
            patch.setattr("heartsay.rooms.call.KEY_PAUSE_SECONDS", 0.1)
            await caller.key_in("5")
            await eventually(lambda: caller.captions[-1].text == ASK_NUMBER)
        assert recalled(await caller.type("What is my dog called?")) == ""
        await caller.key_in(f"{number}*000001#")
        await caller.told(REFUSED)
        await caller.key_in(f"{number}*{PIN}#")
        await caller.told(SIGNED_IN)
        assert "Biscuit" in recalled(await caller.type("What is my dog called?"))

        async with joined(server, "line", "nadia", telephone=True) as next_caller:
            await next_caller.told("You're a guest")
            assert recalled(await next_caller.type("What is my dog called?")) == ""
            async with joined(server, "line", "nadia-too", attributes={"heartsay.guest": "true"}) as other:
                await other.told("an AI")
                await other.type("I keep bees.")
                await next_caller.key_in(f"{number}*{PIN}#")
                await next_caller.told(NOT_PRIVATE)
                assert recalled(await next_caller.type("What is my dog called?")) == ""
    assert said_by(scripted, "nadia-too") == []
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*.sqlite3")).decode(errors="ignore")
    assert "Biscuit" in stored
    assert PIN not in stored + caplog.text + repr([caller.messages, next_caller.messages, scripted.llm.requests])


async def test_told_to_stop_it_finishes_calls_then_says_goodbye_and_keeps_every_turn(server, tmp_path):
    variables = {"LIVEKIT_URL": URL, "LIVEKIT_API_KEY": KEY, "LIVEKIT_API_SECRET": SECRET}
    options = ["--json", "--drain=600", f"--data-dir={tmp_path}", "--set=extraction.enabled=false"]
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, room_fakes.__file__, "room", *options, f"--set=room.agent_name={server.agent_name}"),
        env=os.environ | variables,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        port = json.loads(await asyncio.wait_for(worker.stdout.readline(), GIVE_UP_SECONDS))["health_port"]
        listening = [each.laddr for each in psutil.Process(worker.pid).net_connections() if each.status == "LISTEN"]
        assert listening == [("127.0.0.1", port)]
        check = await asyncio.create_subprocess_exec(sys.executable, HEALTH_CHECK, str(worker.pid))
        assert await check.wait() == 0
        async with joined(server, "a", "nadia") as nadia, joined(server, "b", "x", telephone=True) as caller:
            await nadia.told("an AI")
            await caller.told("guest")
            assert not psutil.Process(worker.pid).children()
            worker.send_signal(signal.SIGTERM)
            assert b"Calls in progress" in await asyncio.wait_for(worker.stderr.readline(), GIVE_UP_SECONDS)
            await nadia.type("I keep bees.")
            worker.send_signal(signal.SIGTERM)
            await nadia.told(GOODBYE)
            await caller.told(GOODBYE)
            await eventually(lambda: not caller.room.isconnected())
            assert await asyncio.wait_for(worker.communicate(), GIVE_UP_SECONDS) == (b"", b"")
        assert worker.returncode == 0
    finally:
        if worker.returncode is None:
            worker.kill()
            await worker.wait()
    with FakeRuntime(Settings(data_dir=tmp_path)) as runtime:
        assert said_by(runtime, "nadia") == ["I keep bees."]


async def test_rooms_that_open_at_the_same_moment_all_get_a_call(server, scripted):
    async def visit(name):
        async with joined(server, name, name) as person:
            await person.told("an AI")
            return (await person.type(f"I am {name}."))["transcript"]

    async with working(scripted, server):
        assert await asyncio.gather(visit("Nadia"), visit("Omar")) == ["I am Nadia.", "I am Omar."]


async def test_a_job_that_the_server_ends_keeps_its_turns_and_frees_its_thread(server, scripted):
    async with (
        working(scripted, server) as worker,
        joined(server, "ended", "nadia") as nadia,
        api.LiveKitAPI(URL, KEY, SECRET) as admin,
    ):
        await nadia.told("an AI")
        await nadia.type("I keep bees.")
        busy = set(threading.enumerate())
        (dispatch,) = await admin.agent_dispatch.list_dispatch(nadia.room.name)
        await admin.agent_dispatch.delete_dispatch(dispatch.id, nadia.room.name)
        await eventually(lambda: any(each.name == "job_thread_runner" and not each.is_alive() for each in busy))
        assert worker.calls == 0
    assert said_by(scripted, "nadia") == ["I keep bees."]


async def test_a_rooms_metadata_chooses_the_persona_and_an_unknown_one_is_reported(server, scripted):
    scripted.personas = {None: HEARTSAY, "porter": Persona("Ada", greeting="Welcome in.")}
    async with working(scripted, server), api.LiveKitAPI(URL, KEY, SECRET) as admin:
        for name, greeting, errors in [("porter", "I'm Ada, an AI companion.", 0), ("cook", "I'm Heartsay", 1)]:
            room, metadata = f"{server.agent_name}-{name}", json.dumps({"persona": name})
            agents = [api.RoomAgentDispatch(agent_name=server.agent_name)]
            await admin.room.create_room(api.CreateRoomRequest(name=room, metadata=metadata, agents=agents))
            async with joined(server, name, f"{name}-visitor") as visitor:
                await visitor.told(greeting)
                await visitor.type("Hello.")
                assert sum("personas_dir" in each for each in visitor.texts("heartsay.error")) == errors
            assert ("the name Ada," in scripted.llm.requests[-1].messages[0].text) == (name == "porter")


async def test_a_health_port_that_is_taken_is_named(server, scripted):
    async with working(scripted, server) as first:
        scripted.settings = Settings(data_dir=scripted.settings.data_dir, room={"health_port": first.health_port})
        with pytest.raises(ConfigError, match=f"cannot listen on 127.0.0.1:{first.health_port}"):
            async with working(scripted, server):
                pass


async def test_a_server_that_stays_away_ends_the_worker_with_its_address(scripted, monkeypatch):
    monkeypatch.setattr("heartsay.rooms.worker.AgentServer", partial(AgentServer, max_retry=0))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        gone = LiveKitServer(f"ws://127.0.0.1:{deaf.getsockname()[1]}", "key", "s" * 32)
        with pytest.raises(ConfigError, match=f"{gone.url} has gone"):
            async with working(scripted, gone):
                pass


def test_a_wrong_secret_is_refused_before_the_models_load(server, monkeypatch, capsys):
    monkeypatch.delattr("heartsay.runtime.Runtime.warm_up")
    monkeypatch.setenv("LIVEKIT_API_KEY", KEY)
    monkeypatch.setenv("LIVEKIT_API_SECRET", "not-the-secret-" * 3)
    assert main(["room", "--url", URL]) == 2
    assert "refused the API key or secret" in capsys.readouterr().err
