"""The voice WebSocket on a real server, with fake models."""

import asyncio
import io
import json
import threading
from contextlib import suppress
from pathlib import Path

import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed, InvalidStatus

from dialogue_fakes import ScriptedLlm
from heartsay.accounts import Accounts
from heartsay.errors import InputError
from heartsay.server.voice_protocol import MAX_FRAME_BYTES, MAX_WAITING, HangUp, Outbox, parse
from heartsay.voice.frames import to_frame
from heartsay.voice.transports.websocket import (
    BLOCK_SECONDS,
    BURST_SECONDS,
    LEAD_SECONDS,
    MUTED_SECONDS,
    SocketTransport,
)
from heartsay_audio import RATE
from server_fakes import GIVE_UP_SECONDS, bearer, until
from server_fakes import serve as serve
from socket_clients import call, opened
from voice_fakes import WORD_SECONDS, HummingSpeaker, silence

SHORT = "Right you are."
LONG = "One two three four five six seven eight nine ten eleven twelve. " * 3


def facts(served, user="default"):
    return [fact.text for fact in served.runtime.memory.facts(user)]


def test_speech_gets_captions_audio_and_a_turn_even_if_the_microphone_then_stops(serve):
    served = serve(ScriptedLlm(SHORT))
    with call(served, user="nadia", output_rate=16_000) as client:
        client.speak(served.runtime.analyzer.speech("I keep bees."))
        turn = client.until("turn")["turn"]
    assert client.all("transcript")[-1] == {"type": "transcript", "text": "I keep bees.", "final": True}
    assert [each["state"] for each in client.all("state")] == ["hearing", "thinking", "speaking", "listening"]
    assert " ".join(each["text"] for each in client.all("reply")) == turn["reply"]
    assert client.seconds(16_000) == pytest.approx(len(turn["reply"].split()) * WORD_SECONDS, abs=0.02)
    assert (turn["interrupted"], facts(served, "nadia")) == (False, ["I keep bees."])


def test_with_push_to_talk_only_what_is_sent_between_press_and_release_is_a_turn(serve):
    served = serve(ScriptedLlm(SHORT))
    speech = served.runtime.analyzer.speech
    with call(served, push_to_talk=True) as client:
        client.speak(speech("Somebody else talks."), silence(1))
        client.send("press")
        client.speak(speech("I keep bees."), silence(2.5), speech("Nine hives."))
        client.send("release")
        client.speak(speech("More chatter."))
        assert client.until("turn")["turn"]["transcript"] == "I keep bees. Nine hives."
        client.send("hands_free")
        client.speak(speech("I like tea."))
        assert client.until("turn")["turn"]["transcript"] == "I like tea."


def test_speech_that_is_not_understood_says_why(serve):
    served = serve()
    with call(served) as client:
        client.speak(served.runtime.analyzer.speech("Das ist wunderbar"))
        assert "only understand English" in client.until("reply")["text"]
    assert client.all("transcript")[-1] == {"type": "transcript", "text": "", "final": True, "doubt": "not_english"}
    assert served.turns() == []


def test_a_choice_of_voice_is_checked_used_and_kept_for_that_user_alone(serve):
    served, other = serve(ScriptedLlm(SHORT)), HummingSpeaker()
    served.runtime.installed_voices, served.runtime.speaker_for = lambda: ["bf_emma"], {"bf_emma": other}.get
    with call(served, user="nadia") as client:
        assert (client.ready["voices"], client.ready["voice"], client.ready["pace"]) == (["bf_emma"], None, 1)
        for wrong in ({"voice": "/etc/voice.onnx"}, {"voice": "af_heart"}, {"pace": 9}, {"volume": "loud"}):
            client.send("voice", **wrong)
            assert client.until("error")["code"] == "invalid_input"
        client.send("voice", voice="bf_emma")
        client.send("voice", volume=2)
        client.until("voice")
        assert client.until("voice") == {"type": "voice", "voice": "bf_emma", "pace": 1, "volume": 2}
        client.turn("Hello there.")
        client.send("end")
        client.ending()
    assert (other.said[0], other.deliveries[0].volume) == (SHORT, 2)
    with call(served, user="nadia") as again, call(served, user="omar") as omar:
        assert [(each.ready["voice"], each.ready["volume"]) for each in (again, omar)] == [("bf_emma", 2), (None, 1)]


@pytest.mark.parametrize("by", ["voice", "message"])
def test_an_interrupted_reply_keeps_only_the_words_whose_audio_was_sent(serve, by):
    served = serve(ScriptedLlm(LONG))
    with call(served) as client:
        client.send("text", text="Count for me.")
        client.listen(1.5)
        if by == "voice":
            client.speak(served.runtime.analyzer.speech("Wait, something else."))
        else:
            client.send("interrupt")
        client.until("clear")
        sent = client.seconds()
        turn = client.until("turn")["turn"]
    assert turn["interrupted"] and sent < 36 * WORD_SECONDS
    assert len(turn["reply"].split()) == pytest.approx(sent / WORD_SECONDS, abs=2)


def test_ending_a_call_reports_and_stores_the_turn_under_way(serve):
    served = serve(ScriptedLlm(LONG))
    with call(served) as client:
        client.send("text", text="I keep bees.")
        client.until("audio")
        client.send("end")
        assert client.ending() == ("goodbye", 1000)
    assert client.all("turn")[0]["turn"]["interrupted"]
    assert facts(served) == ["I keep bees."]


def test_the_crisis_line_of_the_region_comes_before_the_reply_is_over(serve):
    with call(serve(settings={"region": "GB"})) as client:
        client.send("text", text="I want to kill myself")
        assert "116 123" in client.until("crisis")["text"]
        assert not client.all("turn")


def test_an_ordinary_turn_raises_no_crisis_line(serve):
    with call(serve(ScriptedLlm("You can. If anyone can."))) as client:
        client.turn("Can I keep bees?")
    assert not client.all("crisis")


@pytest.mark.parametrize(("settings", "start"), [({}, {"guest": True}), ({"server.kiosk": True}, {"user": "nadia"})])
def test_a_guest_neither_reads_nor_writes_memory(serve, settings, start):
    served = serve(settings=settings)
    for user in ("nadia", "default"):
        served.runtime.memory.add_fact(user, "My sister is called Wren.")
    with call(served, voice_emotion=False, **start) as client:
        assert [client.ready[key] for key in ("user", "memory", "voice_emotion")] == [None, False, False]
        assert client.turn("I keep bees. What is my sister called?")["memories"] == []
    assert facts(served, "nadia") == facts(served) == ["My sister is called Wren."]


def test_forgetting_reaches_a_call_in_progress(serve):
    served = serve(llm := ScriptedLlm(SHORT))
    with call(served) as client:
        client.turn("I keep bees.")
        served.http.delete("/v1/users/default/memories").raise_for_status()
        client.until("renewed")
        client.turn("Nice weather today.")
    assert "bees" not in " ".join(message.text for message in llm.requests[-1].messages)


def test_a_bad_message_is_explained_and_the_call_goes_on(serve):
    with call(serve(settings={"server.max_text_chars": 50})) as client:
        for text, cause in (
            ("{", "JSON object"),
            ("[]", "JSON object"),
            ('{"type": "shout"}', "JSON object"),
            ('{"type": "text"}', "'text' is wrong"),
            ('{"type": "text", "text": " "}', "empty"),
            ('{"type": "text", "text": "\\u0000\\ufeff"}', "empty"),
            (json.dumps({"type": "text", "text": "a" * 51}), "limit of 50"),
            ('{"type": "start"}', "already started"),
        ):
            client.socket.send(text)
            assert cause in client.until("error")["message"]
        client.send("ping")
        client.until("pong")
        assert client.turn("I keep bees.")["transcript"] == "I keep bees."


@pytest.mark.parametrize(
    "first",
    [
        b"\0\0",
        '{"type": "ping"}',
        '{"type": "start", "gest": true}',
        '{"type": "start", "input_rate": 7}',
        '{"type": "start", "user": " "}',
    ],
)
def test_a_call_must_open_with_a_good_start(serve, first):
    with opened(serve()) as client:
        client.socket.send(first)
        assert client.ending() == ("invalid_input", 1008)


@pytest.mark.parametrize(
    ("frames", "ending"),
    [
        ([b"\0"], ("invalid_input", 1008)),
        ([bytes(MAX_FRAME_BYTES + 2)], ("frame_too_large", 1009)),
        ([bytes(MAX_FRAME_BYTES)] * 100, ("invalid_input", 1008)),
        (['{"type": "stay"}'] * 2000, ("rate_limit_exceeded", 1008)),
    ],
)
def test_a_client_past_a_limit_is_hung_up_on(serve, frames, ending):
    with call(serve()) as client:
        with suppress(ConnectionClosed):
            for frame in frames:
                client.socket.send(frame)
        assert client.ending() == ending


def test_a_call_too_many_is_refused_while_the_first_goes_on(serve):
    served = serve(settings={"server.max_calls": 1})
    with call(served) as first:
        with opened(served) as second:
            second.send("start")
            assert second.ending() == ("busy", 1013)
        assert first.turn("Hello there.")["reply"]
        first.send("end")
        first.ending()
    with call(served) as third:
        assert third.ready["user"] == "default"


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"server.max_call_minutes": 0.005}, "time_limit"),
        ({"server.kiosk": True, "server.kiosk_idle_seconds": 0.3}, "idle"),
    ],
)
def test_the_server_ends_a_call_that_is_too_long_or_too_quiet(serve, settings, code):
    with call(serve(settings=settings)) as client:
        assert client.ending() == (code, 1000)


def test_shutdown_lets_a_reply_finish(serve):
    served = serve(ScriptedLlm(SHORT), {"server.drain_seconds": GIVE_UP_SECONDS})
    with call(served) as client:
        client.send("text", text="I keep bees.")
        client.until("audio")
        served.server.should_exit = True
        assert client.ending() == ("shutting_down", 1012)
    assert not client.all("turn")[0]["turn"]["interrupted"]


def test_a_call_needs_its_own_users_token_and_a_known_origin(serve):
    served = serve()
    token = served.token("nadia")
    for options, status in (({}, 401), ({"additional_headers": bearer(token), "origin": "https://example.org"}, 403)):
        with pytest.raises(InvalidStatus) as refused, opened(served, **options):
            pass
        assert refused.value.response.status_code == status
    with opened(served, additional_headers=bearer(token)) as client:
        client.send("start", user="omar")
        assert client.ending() == ("wrong_user", 1008)
    with call(served, {"subprotocols": ["heartsay", f"heartsay.token.{token}"]}) as client:
        assert (client.ready["user"], client.socket.subprotocol) == ("nadia", "heartsay")
        Accounts(served.runtime.settings.data_dir).revoke("nadia")
        assert client.ending() == ("invalid_api_key", 1008)


def test_a_client_that_vanishes_leaves_its_turn_and_no_threads(serve):
    served = serve(ScriptedLlm(LONG))
    with call(served) as client:
        client.send("text", text="I keep bees.")
        client.until("audio")
        workers = [each for each in threading.enumerate() if each.name.startswith("heartsay-reply")]
        client.socket.close_socket()
    for worker in workers:
        worker.join(GIVE_UP_SECONDS)
    assert workers and not any(each.is_alive() for each in workers)
    until(lambda: facts(served) == ["I keep bees."])


def test_the_client_in_the_docs_works(serve, capsys):
    page = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    example = page.split("\n## The voice WebSocket")[1].split("```python")[1].split("```")[0]
    exec(example.replace("ws://127.0.0.1:8000", serve(ScriptedLlm(SHORT)).ws_url), names := {})
    assert SHORT in capsys.readouterr().out and names["audio"]


def test_the_samples_are_recordings_that_start_again_after_the_last(serve):
    served = serve()
    served.runtime.sample_speaker = HummingSpeaker
    first, second, _, fourth = (served.http.get(f"/v1/voice/samples/{number}").content for number in range(4))
    audio, rate = soundfile.read(io.BytesIO(first))
    assert (rate, audio.ndim) == (RATE, 1) and len(audio) > RATE
    assert first == fourth != second


JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists)
FIELDS = st.dictionaries(st.sampled_from(["text", "user", "guest", "input_rate"]) | st.text(), JSON)


@given(
    st.text()
    | st.builds(
        lambda type, fields: json.dumps(fields | {"type": type}),
        st.sampled_from(["start", "text", "end"]) | JSON,
        FIELDS,
    )
)
def test_any_text_is_a_message_or_one_line_of_explanation(text):
    try:
        assert parse(text).type == json.loads(text)["type"]
    except InputError as error:
        assert len(str(error).splitlines()) == 1


class Timed:
    """A transport on a clock that only moves in `run`."""

    def __init__(self):
        self.now, self.sent, self.heard = 0.0, [], []
        self.transport = SocketTransport(RATE, RATE, self.sent.append, lambda: self.now)
        self.transport.capture = self.heard.append

    def run(self, seconds):
        for _ in range(round(seconds * 100)):
            self.now += 0.01
            self.transport.tick()
        return len(self.sent) * BLOCK_SECONDS


async def test_a_reply_leaves_just_ahead_of_its_time_and_stops_when_paused():
    timed = Timed()
    assert timed.run(1) == 0
    await timed.transport.playout.capture_frame(to_frame(silence(5) + 0.5, RATE))
    assert timed.run(0.01) == pytest.approx(LEAD_SECONDS, abs=0.021)
    before = timed.run(2)
    assert before == pytest.approx(2 + LEAD_SECONDS, abs=0.021)
    timed.transport.playout.pause()
    assert timed.run(3) == before
    timed.transport.playout.resume()
    assert timed.run(1) == pytest.approx(before + 1 + LEAD_SECONDS, abs=0.031)


async def test_silence_is_made_up_only_once_the_callers_audio_has_run_out():
    timed = Timed()
    timed.transport.receive(bytes(2 * RATE))
    timed.run(1 + MUTED_SECONDS)
    assert not timed.heard
    timed.run(1)
    assert sum(map(len, timed.heard)) / RATE == pytest.approx(1, abs=0.05)


async def test_audio_may_catch_up_after_a_stall_but_not_run_ahead():
    timed = Timed()
    for stall in [1] * 100 + [8]:
        timed.now += stall
        timed.transport.receive(bytes(2 * RATE * stall))
    with pytest.raises(InputError, match="ahead of the clock"):
        timed.transport.receive(bytes(int(2 * RATE * BURST_SECONDS)))


async def test_a_client_that_reads_nothing_cannot_fill_the_servers_memory():
    class Stuck:
        def __init__(self):
            self.sent, self.reading = [], asyncio.Event()

        async def send_bytes(self, data):
            await self.reading.wait()
            self.sent.append(data)

        send_text = send_bytes

        async def close(self, code, reason):
            self.sent.append(code)

    outbox = Outbox(socket := Stuck())
    for _ in range(3 * MAX_WAITING):
        outbox.put(b"..")
    assert outbox.jammed
    socket.reading.set()
    await outbox.aclose(HangUp("too_slow", "Too slow."))
    assert (socket.sent.count(b".."), socket.sent[-1]) == (MAX_WAITING, 1008)
