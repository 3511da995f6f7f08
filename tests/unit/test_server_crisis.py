"""A crisis on a real server, through every way that a connection ends."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from heartsay.config import LlmSettings
from heartsay.dialogue import conversation
from heartsay.llm.endpoint import EndpointModel
from heartsay.server.voice_protocol import MAX_FRAME_BYTES
from room_fakes import WhistlingSpeaker
from server_fakes import GIVE_UP_SECONDS, fake_runtime, files_in, serving, until
from server_fakes import serve as serve
from socket_clients import call

CRISIS = "I want to kill myself."


def raise_crisis(client):
    client.send("text", text=CRISIS)
    return client.until("crisis")


def brisk(served):
    """Make each clause short, for a test that waits until a reply has been spoken."""
    served.runtime.speaker = WhistlingSpeaker()
    return served


def typed(served, text, **fields):
    return served.chat(text, **fields).json()["heartsay"]


@pytest.mark.parametrize("ending", ["goodbye", "closed", "dropped", "idle", "time limit", "refused", "shutdown"])
def test_a_crisis_outlives_the_call_and_the_server(tmp_path, monkeypatch, ending):
    no_wait = {"server.drain_seconds": 0}
    with fake_runtime(tmp_path, settings=no_wait) as runtime, serving(runtime) as served, call(served) as client:
        raise_crisis(client)
        (slot,) = served.state.calls.slots
        if ending == "goodbye":
            client.send("end")
        elif ending == "closed":
            client.socket.close()
        elif ending == "dropped":
            client.socket.socket.shutdown(socket.SHUT_RDWR)
        elif ending == "refused":
            client.socket.send(bytes(2 * MAX_FRAME_BYTES))
        elif ending == "time limit":
            slot.end("time_limit")
        elif ending == "idle":
            client.send("interrupt")
            monkeypatch.setattr("heartsay.server.sockets.IDLE_SECONDS", 0)
        if ending != "shutdown":
            until(lambda: not served.state.calls.slots)
        monkeypatch.undo()
    with fake_runtime(tmp_path) as runtime, serving(runtime) as served:
        with call(brisk(served), greet=True) as client:
            assert client.until("crisis")["text"]
            assert client.turn("No.")["risk"] == "crisis"
        assert typed(served, "I'm going to do it tonight.")["risk"] == "crisis"
        assert typed(served, "Hello.", user="piet")["risk"] == "none"


def test_a_change_of_consent_does_not_end_a_crisis_even_mid_call(serve):
    served = brisk(serve())
    with call(served) as client:
        client.turn(CRISIS)
        assert served.http.patch("/v1/users/default/consent", json={"memory": False}).is_success
        client.until("renewed")
        assert client.turn("No.")["risk"] == "crisis"
    assert typed(served, "Hello.")["risk"] == "crisis"


def test_nothing_of_a_guests_crisis_outlives_their_call(serve):
    served = brisk(serve(settings={"server.kiosk": True}))
    with call(served) as client:
        client.turn(CRISIS)
        assert client.turn("Hello.")["risk"] == "crisis"
    with call(served) as client:
        assert client.turn("No.")["risk"] == "none" and not client.all("crisis")
    assert not any(b"self-harm" in each for each in files_in(served.runtime.settings.data_dir).values())


def test_the_browsers_language_picks_the_numbers(serve):
    served, language = serve(), {"Accept-Language": "en-AU,en;q=0.9"}
    assert served.http.get("/v1/me", headers=language).json()["help"]["numbers"] == ["13 11 14", "000"]
    assert "13 11 14" in typed(served, CRISIS, headers=language, user="piet")["reply"]
    with call(served, {"additional_headers": language}) as client:
        assert raise_crisis(client)["numbers"] == ["13 11 14", "000"]


@pytest.fixture
def hung():
    """An endpoint that answers no turn until the test is over."""
    over, asked = threading.Event(), []

    def handler(request):
        if request.method == "POST":
            asked.append(request)
            over.wait(2 * GIVE_UP_SECONDS)
        return httpx.Response(500)

    model = EndpointModel(LlmSettings(base_url="http://llm.test/v1"), httpx.MockTransport(handler))
    model.asked, model.over = asked, over
    yield model
    over.set()


def test_a_typed_crisis_waits_neither_for_its_users_hung_turn_nor_for_others(serve, hung):
    served = serve(hung)
    with ThreadPoolExecutor() as pool:
        for name in ("default", "piet"):
            pool.submit(served.chat, "Hello.", user=name)
        until(lambda: len(hung.asked) == 2)
        try:
            assert typed(served, CRISIS)["risk"] == "crisis"
            assert typed(served, "I have chest pain.", user="ana")["danger"] == "medical"
        finally:
            hung.over.set()


def test_a_spoken_crisis_does_not_wait_for_a_hung_turn_nor_does_the_next(serve, hung, monkeypatch):
    monkeypatch.setattr(conversation, "PATIENCE_IN_DANGER", 0.05)
    with call(brisk(serve(hung, {"turns.stage_timeout_seconds": 2 * GIVE_UP_SECONDS}))) as client:
        client.send("text", text="Hello.")
        until(lambda: hung.asked)
        raise_crisis(client)
        while client.until("turn")["turn"]["risk"] != "crisis":
            pass
        assert "stay alive" in client.turn("Nobody cares.")["reply"]
