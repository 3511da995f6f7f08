"""A call's use of the tools of real MCP servers. The LLM's choices are scripted."""

import asyncio
import json
import socket
import sys
import threading
from types import SimpleNamespace

import pytest
import uvicorn

import lamp_server
from dialogue_fakes import PERCEIVER, ScriptedLlm, calling
from heartsay.config import Settings, TurnSettings
from heartsay.dialogue import Conversation, Move
from heartsay.dialogue.mcp_tools import use
from heartsay.dialogue.mcp_tools.file import ServerEntry, read_servers
from heartsay.dialogue.mcp_tools.servers import ToolServers
from heartsay.errors import ConfigError
from heartsay.llm import ToolCall
from heartsay.voice import reminding
from heartsay.voice.session import Call
from server_fakes import fake_runtime, until
from voice_fakes import HummingSpeaker, LevelAnalyzer, SimulatedTransport

ASK, QUESTION = "Can you switch the lamp?", 'Shall I run "switch lamp", with room "hall"?'


@pytest.fixture(scope="module")
def lamp(tmp_path_factory):
    log = tmp_path_factory.mktemp("lamp") / "log"
    entry = ServerEntry(command=sys.executable, args=[lamp_server.__file__, str(log)])
    servers = ToolServers({"lamp": entry}, "nadia", 60)
    servers.connect()
    yield SimpleNamespace(log=log, toolbox=servers.toolbox("nadia"))
    servers.close()


@pytest.fixture
def talk(lamp, store, time):
    lamp.log.write_text("")
    started = []

    def start(*answers, live=True):
        llm, settings = ScriptedLlm(*answers), Settings(extraction={"enabled": False})
        started.append(Conversation("nadia", settings, PERCEIVER, store, llm, time, toolbox=lamp.toolbox))
        started[-1].greeting()
        started[-1].errands.live = live
        return started[-1], llm

    yield start
    for each in started:
        each.close()


def outcome(conversation):
    until(lambda: conversation.errands.tools.outcomes)
    return conversation.errands.tools.outcomes.popleft()


def cut_off(conversation, text, heard):
    reply = conversation.reply(plan := conversation.plan(text))
    list(reply)
    conversation.commit(plan, reply, heard=heard)


async def test_a_spoken_turn_uses_a_tool_after_a_yes_and_tells_how_it_ended(talk, lamp, monkeypatch):
    monkeypatch.setattr(reminding, "POLL_SECONDS", 3600)
    conversation, _ = talk(calling("switch_lamp", room="hall"), live=False)
    analyzer, speaker = LevelAnalyzer(), HummingSpeaker()
    call = Call(conversation, analyzer, speaker, TurnSettings(), lambda turn: None)
    async with call.connected(transport := SimulatedTransport(call)):
        for words, reply in [(ASK, QUESTION), ("Yes please.", use.GOING_AHEAD)]:
            assert lamp.log.read_text() == ""
            transport.queue(analyzer.speech(words))
            await transport.finish()
            assert speaker.said[-1] == reply
        await asyncio.to_thread(until, lambda: conversation.errands.tools.outcomes)
        await call.reminding.give_next()
        await transport.finish()
    assert (speaker.said[-1], lamp.log.read_text()) == (use.DONE, "hall\n")


def test_a_result_is_data_for_one_reply_and_sets_off_nothing(talk, lamp, store):
    conversation, llm = talk(calling("read_lamp"), "It is off.")
    turn = conversation.say("Is the lamp on?")
    assert (turn.reply, turn.policy.moves, len(llm.requests)) == ("It is off.", (Move.USE_TOOL,), 2)
    (line,) = llm.last_recalled
    assert "ferrets" in line and line.count("]") == 1 and not llm.requests[-1].tools
    conversation.say("I see.")
    assert "ferrets" not in str([llm.requests[-1], *store.export("nadia")]) and len(llm.requests) == 3


def test_an_embedded_model_must_choose_and_may_choose_no_tool(talk):
    conversation, llm = talk(calling("no_tool"), "Paris.", calling("switch_lamp", room="hall"))
    llm.continues = True
    assert conversation.say("Where is the Louvre?").reply == "Paris."
    offer = llm.requests[0].tools
    assert offer.required and [each.name for each in offer.tools] == ["read_lamp", "switch_lamp", "no_tool"]
    assert conversation.say(ASK).reply == QUESTION


def test_neither_a_draft_nor_an_interrupted_go_ahead_runs_it(talk, lamp):
    conversation, _ = talk(calling("switch_lamp", room="hall"), "Right you are.")
    assert conversation.say(ASK).policy.moves == (Move.ASK_FIRST,)
    assert [each.text for each in conversation.reply(conversation.plan("Yes."))] == [use.GOING_AHEAD]
    cut_off(conversation, "Yes.", "Okay,")
    assert (outcome(conversation), conversation.say("Yes.").reply) == (use.STOPPED, "Right you are.")
    assert lamp.log.read_text() == ""


def test_a_question_that_was_cut_off_is_asked_again(talk):
    conversation, _ = talk(calling("switch_lamp", room="hall"))
    cut_off(conversation, ASK, "Shall I run")
    assert conversation.say("Yes.").reply == QUESTION


@pytest.mark.parametrize("answer", ["No.", "Maybe.", "Yes, but not now."])
def test_anything_but_a_plain_yes_leaves_it(talk, answer):
    conversation, _ = talk(calling("switch_lamp", room="hall"))
    conversation.say(ASK)
    assert conversation.say(answer).reply == use.LEFT


@pytest.mark.parametrize("between", ["I am sad.", "Forget about the ward.", "I will kill myself.", None])
def test_a_yes_to_something_else_or_long_after_does_not_count(talk, time, between):
    conversation, _ = talk(calling("switch_lamp", room="hall"), "Right you are.")
    conversation.say(ASK)
    conversation.say(between) if between else time.advance(minutes=3)
    assert Move.USE_TOOL not in conversation.say("Yes.").policy.moves


def test_no_tool_is_offered_to_a_typed_chat_or_in_a_danger_and_a_long_call_is_refused(talk):
    typed, llm = talk(live=False)
    typed.say(ASK)
    spoken, other = talk(calling("switch_lamp", room="hall " * 100), "Stay with me a while.")
    assert spoken.say(ASK).reply == use.TOO_LONG
    for words in ("I will kill myself.", ASK):
        spoken.say(words)
    assert not any(each.tools for each in [*llm.requests, *other.requests[1:]])


def test_an_error_and_a_crash_are_told_and_the_server_is_started_again(talk, lamp):
    conversation, _ = talk(*(calling("switch_lamp", room=each) for each in ("cellar", "attic", "hall")))
    for told in (use.FAILED, use.NO_ANSWER, use.DONE):
        conversation.say(ASK)
        conversation.say("Yes.")
        assert outcome(conversation) == told
    assert lamp.log.read_text() == "attic\nhall\n"


def test_the_file_says_who_has_which_tools_of_a_server_over_http(tmp_path, caplog):
    app, keys = lamp_server.lamp_server(tmp_path / "log").streamable_http_app(), set()

    async def noting(scope, receive, send):
        keys.update(value for name, value in scope.get("headers", ()) if name == b"x-key")
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(noting, log_config=None, interface="asgi3"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        (thread := threading.Thread(target=server.run, args=([listening],), daemon=True)).start()
        lamp = {"url": f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", "headers": {"X-Key": "k"}}
        servers = {"lamp": lamp | {"tools": ["read_lamp"]}, "gone": {"command": str(tmp_path / "missing")}}
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")
        with fake_runtime(tmp_path, settings={"mcp.servers": tmp_path / "mcp.json"}) as runtime:
            runtime.tool_servers.connect()
            toolbox = runtime.tool_servers.toolbox("default")
            assert list(toolbox.tools()) == ["read_lamp"] and "gone is not connected" in caplog.text
            assert "off" in toolbox.run(ToolCall("read_lamp", "{}")).result().text and keys == {b"k"}
            assert toolbox.run(ToolCall("switch_lamp", '{"room": "hall"}')).result().failed
            people = [runtime.conversation(), runtime.conversation("omar"), runtime.conversation(guest=True)]
            assert [bool(each.errands.tools) for each in people] == [True, False, False]
        server.should_exit = True
        thread.join()
    assert not (tmp_path / "log").exists()


def test_every_user_is_no_guest():
    entry = ServerEntry(command="lamp", users=["*"])
    assert entry.serves("omar", "default") and not entry.serves(None, "default")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Bad JSON"),
        ("{}", "Bad mcpServers"),
        ('{"mcpServers": {"a": {"headers": {"key": "secret"}}}}', "either a command"),
        ('{"mcpServers": {"a": {"command": "a", "user": ["secret"]}}}', "Bad mcpServers.a.user"),
    ],
)
def test_a_bad_file_is_named_without_its_secrets(tmp_path, text, cause):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(ConfigError, match=cause) as raised:
        read_servers(tmp_path / "mcp.json")
    assert "secret" not in str(raised.value).replace(str(tmp_path), "")
