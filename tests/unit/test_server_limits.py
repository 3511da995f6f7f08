"""Limits, metrics, calls and shutdown."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError
from websockets.sync.client import connect

from dialogue_fakes import ScriptedLlm
from heartsay.dialogue import Timing
from heartsay.errors import StoreError
from heartsay.rate_limit import RateLimiter, RateLimitError
from heartsay.server import ServerState
from heartsay.server.chat.pool import IDLE_SECONDS, ConversationPool
from heartsay.server.chat.repeats import ChatTurn
from heartsay.server.chat.schema import ChatRequest
from heartsay.server.errors import Refusal
from heartsay.server.routes.memory_models import ConsentChange
from server_fakes import GIVE_UP_SECONDS, GatedLlm, bearer, fake_runtime, serving, until, user
from server_fakes import serve as serve


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused_however_it_is_sent(serve, chunked):
    served = serve(settings={"server.max_body_kb": 2})

    def post(size):
        body = json.dumps({"messages": [user("Hello.")]}).encode().ljust(size)
        content = iter([body[:1000], body[1000:]]) if chunked else body
        return served.http.post("/v1/chat/completions", content=content, headers={"content-type": "application/json"})

    assert post(2000).is_success
    assert (refused := post(2001)).status_code == 413 and "2 kB" in refused.json()["error"]["message"]


@pytest.mark.parametrize(
    ("model", "body"),
    [
        (ChatRequest, {"messages": [1] * 5000}),
        (ChatRequest, {"messages": [user("Hello.")] * 10_001}),
        (ChatRequest, {"messages": [user([1] * 100)]}),
        (ConsentChange, dict.fromkeys(map(str, range(5000)), True)),
    ],
)
def test_a_body_full_of_mistakes_is_refused_at_the_first_few(model, body):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(body)
    assert raised.value.error_count() <= 3


def test_one_users_rate_and_wrong_tokens_hold_nobody_else_up(serve):
    served = serve(settings={"server.requests_per_minute": 1})
    nadia, omar = (bearer(served.token(name)) for name in ("nadia", "omar"))
    answers = [served.http.get("/v1/models", headers=each) for each in (nadia, nadia, {}, {}, omar)]
    assert [each.status_code for each in answers] == [200, 429, 401, 429, 200]
    assert 0 < int(answers[1].headers["retry-after"]) <= 60


def test_a_rate_allows_a_minutes_worth_at_once_and_then_refills():
    now = [0.0]
    rate = RateLimiter(600, clock=lambda: now[0])
    for now[0], allowed in ((0, 600), (1, 10), (1000, 600)):
        for _ in range(allowed):
            rate.spend("nadia")
        with pytest.raises(RateLimitError, match="600 requests a minute"):
            rate.spend("nadia")


def test_past_the_limit_of_turns_the_answer_is_quick_and_the_others_go_on(serve):
    served = serve(llm := GatedLlm(), {"server.max_typed_turns": 1})
    with ThreadPoolExecutor() as threads:
        turn = threads.submit(served.chat, "I keep bees.")
        until(lambda: llm.waiting)
        refused = served.chat("I keep goats.", user="omar", stream=True)
        llm.go.set()
        assert (refused.status_code, refused.json()["error"]["code"], refused.headers["retry-after"]) == (
            503,
            "busy",
            "3",
        )
        assert llm.SECOND in turn.result().text
    assert served.chat("I keep goats.", user="omar").is_success


def test_metrics_count_each_stage_and_name_nobody(serve):
    served = serve()
    served.chat("My dog is called Biscuit.", user="nadia")
    for path in ("/v1/users/nadia/memories", "/v1/users/nadia/nowhere"):
        served.http.get(path)
    text = served.http.get("/metrics").text
    for stage in ("queue", "plan", "llm", "store"):
        assert f'heartsay_stage_seconds_count{{stage="{stage}",way="typed"}} 1.0' in text
    assert 'heartsay_requests_total{route="/v1/users/{user_id}/memories",status="200"} 1.0' in text
    assert "nadia" not in text and "Biscuit" not in text


def test_the_docs_show_every_route_and_load_nothing_from_elsewhere(serve):
    served = serve()
    page, schema = served.http.get("/docs").text, served.http.get("/openapi.json").json()
    assert all(path in page for path in schema["paths"]) and "/v1/chat/completions" in page
    links = set(re.findall(r'(?:href|src)="([^"#]+)"', page)) - {"data:,"}
    assert links == {"/docs.css", "/openapi.json"} and served.http.get("/docs.css").is_success


def test_a_failure_is_explained_or_logged_without_the_users_words(serve, monkeypatch, caplog):
    served = serve()
    for error, status in ((StoreError("The disk is full."), 503), (ValueError("I keep bees."), 500)):

        def fail(*arguments, error=error, **options):
            raise error

        monkeypatch.setattr(served.runtime.memory, "facts", fail)
        response = served.http.get("/v1/users/nadia/memories")
        assert response.status_code == status and "bees" not in response.text
    assert "disk is full" in caplog.text and "ValueError" in caplog.text and "bees" not in caplog.text


def test_turns_wait_for_a_store_that_is_down_and_are_not_erased_around(serve, monkeypatch):
    served = serve()
    served.chat("I keep bees.")

    def down(*arguments, **options):
        raise StoreError("The store is down.")

    with monkeypatch.context() as patch:
        patch.setattr(served.runtime.memory, "add_turn", down)
        assert not served.chat("I keep goats.").json()["heartsay"]["stored"]
        assert served.http.delete("/v1/users/default/memories").status_code == 503
    until(lambda: served.turns(role="user") == ["I keep bees.", "I keep goats."])


def test_shutdown_refuses_new_turns_and_finishes_and_stores_the_one_under_way(tmp_path):
    with fake_runtime(tmp_path, llm := GatedLlm()) as runtime, ThreadPoolExecutor() as threads:
        with serving(runtime) as served:
            turn = threads.submit(served.chat, "I keep bees.")
            until(lambda: llm.waiting)
            served.server.should_exit = True
            until(lambda: served.http.get("/healthz").status_code == 503)
            assert served.chat("I keep goats.", user="omar").json()["error"]["code"] == "shutting_down"
            llm.go.set()
            reply = turn.result().json()["heartsay"]["reply"]
        assert llm.SECOND in reply and served.turns() == ["I keep bees.", reply]


def test_shutdown_lets_a_call_finish_its_reply_and_stores_it(tmp_path):
    with fake_runtime(tmp_path, ScriptedLlm("Bees are good company.")) as runtime:
        with serving(runtime) as served, connect(f"{served.ws_url}/v1/voice", proxy=None) as line:
            for message in ({"type": "start"}, {"type": "text", "text": "I keep bees."}):
                line.send(json.dumps(message))
            messages = {}
            while "end" not in messages:
                if isinstance(frame := line.recv(GIVE_UP_SECONDS), str):
                    messages[json.loads(frame)["type"]] = json.loads(frame)
                served.server.should_exit = "reply" in messages
        turn = messages["turn"]["turn"]
        assert messages["end"]["code"] == "shutting_down" and not turn["interrupted"]
        assert served.turns() == ["I keep bees.", turn["reply"]]


async def test_an_idle_conversation_is_closed(tmp_path):
    now = [0.0]
    with fake_runtime(tmp_path) as runtime:
        pool = ConversationPool(runtime, lambda: now[0])
        await pool.take_turn("nadia", lambda typed: typed.answer(ChatTurn("Hello."), print, threading.Event()))
        for now[0], left in ((IDLE_SECONDS - 1, 1), (IDLE_SECONDS, 0)):
            await pool.trim()
            assert len(pool) == left
        await pool.aclose()


class HeldCall:
    """A call without its audio."""

    def __init__(self, conversation):
        self.conversation, self.idle = conversation, True

    def is_idle(self):
        return self.idle

    async def switch(self, conversation):
        left, self.conversation = self.conversation, conversation
        left.close()


@pytest.fixture
async def state(tmp_path):
    with fake_runtime(tmp_path, ScriptedLlm(), {"server.max_calls": 2, "server.drain_seconds": 600}) as runtime:
        async with (made := ServerState(runtime)).running():
            yield made


async def test_a_call_past_the_limit_is_refused_until_one_ends(state):
    with state.call_slot("nadia"):
        with state.call_slot(None), pytest.raises(Refusal, match="as many calls"), state.call_slot("omar"):
            pass
        with state.call_slot("omar") as slot:
            assert slot.ending is None


async def test_a_change_to_memory_gives_only_that_users_call_a_new_conversation(state):
    calls, renewed = {name: HeldCall(await state.open_conversation(name)) for name in ("nadia", "omar")}, []
    before = {name: call.conversation for name, call in calls.items()}
    with state.call_slot("nadia") as hers, state.call_slot("omar") as his:
        await hers.attach(calls["nadia"], state.open_conversation, lambda: renewed.append("nadia"))
        await his.attach(calls["omar"], state.open_conversation, lambda: renewed.append("omar"))
        async with state.changing_memory("nadia"):
            assert not calls["nadia"].conversation.profile.remembers
    assert renewed == ["nadia"] and calls["omar"].conversation is before["omar"]
    assert calls["nadia"].conversation is not before["nadia"] and calls["nadia"].conversation.profile.user == "nadia"


async def test_a_change_reaches_a_call_that_was_still_being_set_up(state):
    with state.call_slot("nadia") as slot:
        call = HeldCall(before := await state.open_conversation("nadia"))
        async with state.changing_memory("nadia"):
            pass
        await slot.attach(call, state.open_conversation)
    assert call.conversation is not before


async def test_forgetting_by_typing_reaches_the_users_call(state):
    renewed = asyncio.Event()
    with state.call_slot("nadia") as slot:
        await slot.attach(HeldCall(await state.open_conversation("nadia")), state.open_conversation, renewed.set)
        for text in ("My sister is called Wren.", "Forget about Wren.", "Yes."):
            assert not renewed.is_set()
            await state.typed_turn("nadia", ChatTurn(text), print, threading.Event())
        await asyncio.wait_for(renewed.wait(), GIVE_UP_SECONDS)


async def test_a_calls_turn_is_counted_by_stage(state):
    conversation = await state.open_conversation(None)
    plan = conversation.plan("Hello.")
    with state.call_slot(None) as slot:
        state.observe(slot, conversation.commit(plan, conversation.reply(plan), timing=Timing(500, 900, {"asr": 250})))
    text = state.metrics.exposition().decode()
    assert 'heartsay_stage_seconds_sum{stage="asr",way="call"} 0.25' in text
    assert "heartsay_first_llm_audio_seconds_sum 0.9" in text


async def test_draining_ends_a_quiet_call_at_once_and_a_speaking_one_after_its_reply(state):
    with state.call_slot(None) as speaking:
        await speaking.attach(call := HeldCall(None), state.open_conversation)
        call.idle = False
        with state.call_slot(None) as quiet:
            draining = asyncio.create_task(state.drain())
            await asyncio.to_thread(until, lambda: quiet.ending)
        assert quiet.ending == "shutdown" and speaking.ending is None
        with pytest.raises(Refusal, match="shutting down"), state.call_slot(None):
            pass
        call.idle = True
        await asyncio.to_thread(until, lambda: speaking.ending)
        assert not draining.done()
    await draining


async def test_a_call_ends_at_its_time_limit(tmp_path):
    with fake_runtime(tmp_path, settings={"server.max_call_minutes": 1e-4}) as runtime:
        with ServerState(runtime).call_slot(None) as slot:
            await asyncio.to_thread(until, lambda: slot.ending)
        assert slot.ending == "time_limit"
