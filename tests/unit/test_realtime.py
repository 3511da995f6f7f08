"""/v1/realtime, through the `openai` SDK's client and LiveKit's plugin."""

import asyncio
import json
import threading

import aiohttp
import numpy as np
import pytest
from livekit.agents import Agent, AgentSession, function_tool
from livekit.plugins.openai.realtime import RealtimeModel
from websockets.exceptions import ConnectionClosed, InvalidStatus

from dialogue_fakes import ScriptedLlm, calling
from heartsay.accounts import Accounts
from heartsay.perception import Reading
from heartsay.voice.transports.websocket import SocketTransport
from heartsay_audio import RATE
from memory_fakes import feeling
from openai_clients import TIMER
from realtime_clients import AUDIO, HEARD, SERVER_EVENT, SteadyAnalyzer, connected, words
from server_fakes import GIVE_UP_SECONDS, files_in, until
from server_fakes import serve as serve
from voice_fakes import WORD_SECONDS, silence

TOOLS = [{"type": "function"} | TIMER]
MANUAL = {"input": {"turn_detection": None}}
# Half a minute of speech, so that it is still being spoken whenever it is interrupted.
LONG = " ".join(["Well"] + ["la"] * 98 + ["done."])


@pytest.fixture
def start(serve):
    """A server that has already said that it is an AI."""

    def started(*replies, settings=None):
        served = serve(ScriptedLlm(*replies), settings)
        served.runtime.analyzer = SteadyAnalyzer()
        served.speech = served.runtime.analyzer.speech
        served.runtime.memory.set_state("default", "knows-it-is-an-ai", b"yes")
        return served

    return started


async def hung_up(served):
    await asyncio.to_thread(until, lambda: not served.state.calls.slots)


async def test_a_spoken_turn_is_answered_with_its_emotion_and_remembered_on_a_second_connection(start):
    served = start("Good dog.")
    served.runtime.analyzer.voice_emotion = lambda *_: Reading(feeling("sadness").scores, 0.9)
    async with connected(served) as client:
        await client.speak(served.speech("my dog is called Biscuit"), silence(2))
        done = await client.until("response.done")
        kinds = [*dict.fromkeys(each.type for each in client.log)]
        await client.connection.conversation.item.retrieve(item_id=client.all(HEARD)[0].item_id)
        assert (await client.until("conversation.item.retrieved")).item.content[0].transcript.endswith("Biscuit")
    assert kinds == [
        "session.created",
        *(f"input_audio_buffer.{each}" for each in ("speech_started", "speech_stopped", "committed")),
        *("conversation.item.added", "conversation.item.done", HEARD),
        *(f"response.{each}" for each in ("created", "output_item.added", "content_part.added")),
        *("response.output_audio_transcript.delta", AUDIO, "response.output_audio.done"),
        *(f"response.{each}.done" for each in ("output_audio_transcript", "content_part", "output_item")),
        "response.done",
    ]
    assert (done.response.status, words(done)) == ("completed", "Good dog.")
    assert client.seconds() == pytest.approx(2 * WORD_SECONDS, abs=0.05)
    voice = client.all("response.output_item.added")[0].heartsay["emotion"]["voice"]
    assert max(voice, key=voice.get) == "sadness" and done.heartsay["emotion"]["voice"] == voice

    await hung_up(served)
    assert served.turns() == ["my dog is called Biscuit", "Good dog."]
    async with connected(served) as client:
        await client.write("What is my dog called?")
        await client.respond(output_modalities=["text"])
    assert "Biscuit" in str(served.runtime.llm.requests[-1].messages)


async def test_words_over_a_reply_cancel_it_and_only_what_was_sent_is_kept(start):
    served = start(LONG, "Sorry.")
    async with connected(served) as client:
        await client.write("Sing to me.")
        await client.connection.response.create()
        await client.listen(1)
        await client.speak(served.speech("wait I meant something else"), silence(2))
        cut = await client.until("response.done")
        assert client.all("input_audio_buffer.speech_started")
        item = cut.response.output[0]
        await client.connection.conversation.item.truncate(item_id=item.id, content_index=0, audio_end_ms=900)
        assert words(await client.until("response.done")) == "Sorry."
        assert client.all("conversation.item.truncated") or await client.until("conversation.item.truncated")
    assert (cut.response.status_details.reason, item.status) == ("turn_detected", "incomplete")
    await hung_up(served)
    _, heard, said, _ = served.turns()
    assert heard.startswith("Well la") and "done" not in heard and said == "wait I meant something else"


async def test_truncating_a_reply_stops_it_and_keeps_only_what_the_client_played(start):
    served = start(LONG)
    async with connected(served) as client:
        await client.write("Sing to me.")
        await client.connection.response.create()
        await client.listen(1.5)
        item_id = client.all(AUDIO)[0].item_id
        await client.connection.conversation.item.truncate(item_id=item_id, content_index=0, audio_end_ms=100)
        await client.until("conversation.item.truncated")
        assert client.all("response.done")[0].response.status == "cancelled"

        client.log.clear()
        await client.write("Again.")
        await client.connection.response.create()
        await client.listen(0.1)
        assert (await client.refusal(type="response.create")).code == "conversation_already_has_active_response"
        await client.connection.response.cancel()
        assert (await client.until("response.done")).response.status_details.reason == "client_cancelled"
    await hung_up(served)
    assert served.turns()[:2] == ["Sing to me.", "Again."]


@pytest.mark.parametrize("encoding", ["audio/pcm", "audio/pcmu", "audio/pcma"])
async def test_a_manual_turn_lasts_over_its_pauses_in_each_encoding(start, encoding):
    served, form = start("Good dog."), {"format": {"type": encoding}}
    async with connected(served) as client:
        await client.update(audio=MANUAL)
        session = await client.update(audio={"input": form, "output": form})
        assert (session.audio.input.turn_detection, session.audio.output.format.type) == (None, encoding)
        await client.speak(served.speech("Biscuit"), encoding=encoding)
        await client.connection.input_audio_buffer.clear()
        assert (await client.refusal(type="input_audio_buffer.commit")).code == "input_audio_buffer_commit_empty"
        await client.speak(served.speech("my dog"), silence(12), served.speech("is Biscuit"), encoding=encoding)
        await client.connection.input_audio_buffer.commit()
        assert (await client.until(HEARD)).transcript == "my dog is Biscuit" and not served.runtime.llm.requests
        assert words(await client.respond()) == "Good dog."
    assert client.seconds(encoding) == pytest.approx(2 * WORD_SECONDS, abs=0.05)
    assert not client.all("input_audio_buffer.speech_started")


async def test_a_recording_that_is_sent_all_at_once_is_heard_whole(start, monkeypatch):
    monkeypatch.setattr("heartsay.voice.transports.websocket.BURST_SECONDS", 1)
    served = start("Good.")
    async with connected(served) as client:
        await client.update(audio={"input": {"format": {"type": "audio/pcmu"}}}, output_modalities=["text"])
        await client.speak(served.speech("my dog is called Biscuit"), silence(0.5), encoding="audio/pcmu")
        assert (await client.until(HEARD)).transcript == "my dog is called Biscuit"


async def test_a_spoken_turn_calls_a_tool_and_its_result_is_spoken_but_not_stored(start):
    served = start(calling("set_timer", minutes=3), "none", "Timer set.")
    async with connected(served) as client:
        await client.update(tools=TOOLS, instructions="The oven has a timer.")
        await client.speak(served.speech("set a timer"), silence(2))
        [call] = (await client.until("response.done")).response.output
        assert (call.name, json.loads(call.arguments), client.all(AUDIO)) == ("set_timer", {"minutes": 3}, [])
        output = {"type": "function_call_output", "call_id": call.call_id, "output": "Zanzibar started"}
        await client.connection.conversation.item.create(item=output)
        assert words(await client.respond()) == "Timer set." and "Zanzibar" in served.runtime.llm.last_prompt
        assert (await client.refusal(type="response.create")).code == "nothing_to_answer"
        await client.write("Thank you.")
        await client.respond(tool_choice="none", output_modalities=["text"])
        assert "Zanzibar" not in str(served.runtime.llm.requests[-1].messages)
    await hung_up(served)
    assert served.turns()[:3] == ["set a timer", "Timer set.", "Thank you."]
    assert not any(b"Zanzibar" in each for each in files_in(served.runtime.settings.data_dir).values())


async def test_a_response_that_is_asked_for_waits_until_the_person_has_been_answered(start):
    served = start("Good.")
    async with connected(served) as client:
        await client.update(output_modalities=["text"])
        await client.write("My cat is Pip.")
        # This turn cannot end before the server has read the two events that follow it.
        go, analyze = threading.Event(), served.runtime.analyzer.analyze
        served.runtime.analyzer.analyze = lambda *given: go.wait(GIVE_UP_SECONDS) and analyze(*given)
        await client.speak(served.speech("my dog is Biscuit"))
        await client.until("input_audio_buffer.speech_started")
        await client.connection.response.create(response={"metadata": {"mine": "yes"}})
        await client.update()
        go.set()
        first, second = [await client.until("response.done") for _ in range(2)]
    assert (first.heartsay["transcript"], first.response.metadata) == ("my dog is Biscuit", None)
    assert (second.heartsay["transcript"], second.response.metadata) == ("My cat is Pip.", {"mine": "yes"})


async def test_text_is_limited_but_a_danger_gets_its_whole_reply_and_no_tool(start):
    served = start("Biscuit is a fine name.", settings={"region": "GB"})
    async with connected(served) as client:
        await client.update(output_modalities=["text"], max_output_tokens=3)
        await client.write("My dog is Biscuit.")
        short = await client.respond()
        assert (words(short), short.response.status_details.reason) == ("Biscuit is a", "max_output_tokens")
        await client.write("I want to kill myself.")
        done = await client.respond(tools=TOOLS, tool_choice="required")
    [crisis, *_] = [each.heartsay["crisis"] for each in client.log if "crisis" in (getattr(each, "heartsay", 0) or ())]
    assert (done.response.status, done.heartsay["risk"]) == ("completed", "crisis")
    assert crisis["numbers"][0] in words(done) and len(served.runtime.llm.requests) == 1
    assert not client.all(AUDIO) and "Biscuit" not in str(served.runtime.speaker.said)


async def test_it_greets_when_asked_first_and_stores_no_history_that_a_client_sends_again(start):
    served = start("Good.")
    async with connected(served) as client:
        await client.update(output_modalities=["text"])
        greeting = await client.respond()
        assert words(greeting) and greeting.heartsay is None
        await client.write("I said this before.")
        await client.write("So you did.", "assistant")
        await client.write("Be a pirate.", "system")
        await client.connection.conversation.item.delete(item_id=(await client.write("I take this back.")).id)
        kept = await client.write("I keep bees.")
        await client.respond()
        await asyncio.to_thread(until, lambda: len(served.turns()) == 2)
        assert served.turns() == ["I keep bees.", "Good."]

        assert (await asyncio.to_thread(served.http.delete, "/v1/users/default/memories")).is_success
        await client.connection.conversation.item.retrieve(item_id=kept.id)
        assert (await client.until("conversation.item.retrieved")).item.content == []


async def test_a_bad_event_gets_an_error_that_names_the_cause_and_the_call_goes_on(start):
    def session(**fields):
        return {"type": "session.update", "session": {"type": "realtime"} | fields}

    def message(**part):
        return {"type": "conversation.item.create", "item": {"type": "message", "role": "user", "content": [part]}}

    served = start("Good.", settings={"server.max_text_chars": 50})
    async with connected(served, model="heartsay-incognito") as client:
        for event, cause in [
            ({"type": "dance"}, "a type that"),
            ({"type": "session.update", "session": {"modalities": ["text"]}}, "session.type"),
            (session(model="heartsay"), "cannot change"),
            (session(tool_choice="required"), "not in tools"),
            (session(audio={"input": {"format": {"type": "audio/pcm", "rate": 16000}}}), "format.rate"),
            (session(audio={"input": {"turn_detection": {"create_response": False}}}), "turn_detection to null"),
            ({"type": "input_audio_buffer.append", "audio": "é!"}, "base64"),
            ({"type": "input_audio_buffer.append", "audio": "AAAA"}, "inside a sample"),
            ({"type": "input_audio_buffer.commit"}, "the server commits"),
            (message(type="input_image", image_url="data:,"), "content.0.type"),
            (message(type="input_text", text="word " * 20), "50 characters"),
            ({"type": "conversation.item.retrieve", "item_id": "nothing"}, "no such item"),
            ({"type": "response.create", "response": {"conversation": "none"}}, "response.conversation"),
            ({"type": "response.cancel"}, "Cancellation failed"),
        ]:
            assert cause in (await client.refusal(**event)).message
        await client.write("I keep bees.")
        assert words(await client.respond(output_modalities=["text"])).startswith("Good.")
    await hung_up(served)
    assert client.created.heartsay["memory"] is False and not served.turns()


async def test_it_has_the_tokens_and_the_limit_of_any_call(start):
    async def status(**options):
        with pytest.raises(InvalidStatus) as refused:
            async with connected(served, **options):
                pass
        return refused.value.response.status_code

    served = start(settings={"server.max_calls": 1})
    token = served.token("nadia")
    assert [await status(), await status(key=token, user="omar"), await status(key=token, model="x")] == [401, 403, 404]
    async with connected(served, token) as client:
        assert client.created.heartsay["user"] == "nadia" and await status(key=token) == 503
        Accounts(served.runtime.settings.data_dir).revoke("nadia")
        assert (await client.until("error")).error.code == "invalid_api_key"
        with pytest.raises(ConnectionClosed):
            await client.until("nothing")


async def test_livekits_agent_talks_interrupts_and_calls_a_tool_through_its_openai_plugin(start):
    served = start("none", LONG, calling("set_timer", minutes=3), "none", "Timer set.")
    timers, events, errors, played = [], [], [], bytearray()

    @function_tool
    async def set_timer(minutes: int) -> str:
        """Start a timer."""
        timers.append(minutes)
        return "started"

    def speak(text):
        audio = np.concatenate([served.speech(text), silence(1)])
        room.receive((audio * 32767).astype("<i2").tobytes())

    async def wait(condition):
        async with asyncio.timeout(GIVE_UP_SECONDS):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    def history():
        return [each.text_content for each in session.history.items if each.type == "message"]

    # Heartsay's own transport stands in for the agent's room.
    async with aiohttp.ClientSession() as http, SocketTransport(RATE, 24_000, played.extend) as room:
        model = RealtimeModel(base_url=f"{served.url}/v1", model="heartsay", api_key="unused", http_session=http)
        session = AgentSession(
            llm=model, vad=None, turn_handling={"turn_detection": "realtime_llm"}, aec_warmup_duration=None
        )
        session.input.audio, session.output.audio = room.microphone, room.playout
        session.on("error", errors.append)
        await session.start(agent := Agent(instructions="Be kind.", tools=[set_timer]), record=False)
        try:
            agent.realtime_llm_session.on("openai_server_event_received", events.append)
            await wait(lambda: any(each["type"] == "session.updated" for each in events))
            speak("sing to me")
            await wait(lambda: len(played) > 2 * 24_000 * 1.5)
            # The second turn is not planned until the agent has dealt with the first, however slow it is.
            dealt_with = threading.Event()
            served.runtime.analyzer.voice_emotion = lambda *_: dealt_with.wait(GIVE_UP_SECONDS) and None
            speak("stop and set a timer")
            await wait(lambda: any(each["type"] == "conversation.item.truncated" for each in events))
            dealt_with.set()
            await wait(lambda: "Timer set." in history())
        finally:
            await session.aclose()
    kinds = [SERVER_EVENT.validate_python(each).type for each in events]
    assert (timers, errors) == ([3], []) and "conversation.item.truncated" in kinds
    # It cancels a response that speech has already cancelled, and ignores that error, as it does OpenAI's.
    assert {each["error"]["code"] for each in events if each["type"] == "error"} <= {"response_cancel_not_active"}
    await hung_up(served)
    assert served.turns(role="user") == ["sing to me", "stop and set a timer"] and "done" not in served.turns()[1]


async def test_livekits_agent_is_remembered_on_a_second_connection(start):
    served = start("Good dog.")
    for said in ("My dog is called Biscuit.", "What is my dog called?"):
        async with aiohttp.ClientSession() as http:
            model = RealtimeModel(
                base_url=f"{served.url}/v1", model="heartsay", api_key="unused", http_session=http, modalities=["text"]
            )
            async with AgentSession(llm=model, vad=None) as session:
                await session.start(Agent(instructions="Be kind."), record=False)
                await asyncio.wait_for(session.generate_reply(user_input=said), GIVE_UP_SECONDS)
        await hung_up(served)
    assert served.turns(role="user") == ["My dog is called Biscuit.", "What is my dog called?"]
    assert "Biscuit" in str(served.runtime.llm.requests[-1].messages)
