"""Reminders in a conversation, in a call and by API. The LLM's reading of each turn is scripted."""

import asyncio
import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from threading import Event
from types import SimpleNamespace

import icalendar
import pytest
from websockets.sync.client import connect

from dialogue_fakes import ScriptedLlm
from heartsay.config import TurnSettings
from heartsay.dialogue import APOLOGY, Move, Steering
from heartsay.dialogue.consent import change_consent, erase_user
from heartsay.dialogue.reminders import keeper, lines
from heartsay.dialogue.reminders.reading import Action, Order, read_order
from heartsay.errors import EndpointError, StoreError
from heartsay.memory import MOST_REMINDERS, Reminder
from heartsay.voice import reminding
from heartsay.voice.session import Call
from server_fakes import bearer, files_in, serve  # noqa: F401
from voice_fakes import HummingSpeaker, LevelAnalyzer, SimulatedTransport

WARD, EGGS = "Remind me tomorrow at nine to ring the ward.", "Set a timer for the eggs, ten minutes."
ORDERS = {
    WARD: "set | ring the ward | tomorrow at nine",
    EGGS: "timer | eggs | ten minutes",
    "Remind me to buy milk.": "set | buy milk | -",
    "Remind me every day at six pm to feed Pip.": "set | feed Pip | every day at six pm",
    "Remind me what is set.": "list | - | -",
    "Make it ten.": "move | - | ten",
    "Make it whenever.": "move | - | whenever",
    "Do not remind me of the ward.": "cancel | the ward | -",
    "Do not remind me of the dentist.": "cancel | dentist | -",
    "Do not remind me of anything.": "cancel | all | -",
    "Forget about the ward reminder.": "cancel | ward reminder | -",
}
NINE = datetime(2025, 1, 16, 9, tzinfo=UTC)
ROUTE = "/v1/users/default/reminders"


def reader(*replies):
    llm = ScriptedLlm(*replies)
    llm.orders = dict(ORDERS)
    return llm


@pytest.fixture
def talk(converse):
    return lambda llm=None, **more: converse(llm or reader(), memory={"timezone": "UTC"}, **more)


def held(store, user="nadia"):
    return [(each.text, each.due) for each in store.reminders.all(user)]


def test_a_reminder_is_read_back_stored_and_given_once_at_a_later_visit(talk, store, time):
    turn = talk().say(WARD)
    assert turn.reply == f'Okay, I\'ll remind you tomorrow at 9 AM: "ring the ward". {lines.NEXT_MESSAGE}'
    assert (turn.policy.moves, held(store)) == ((Move.REMIND,), [("ring the ward", NINE)])
    assert talk(restarted=True).say("Hello.").reply == "Right you are."

    time.advance(days=2)
    assert talk(user="omar").say("Hello.").reply == "Right you are."
    later = talk(restarted=True)
    assert later.say("Hello.").reply == 'You had a reminder yesterday at 9 AM: "ring the ward". Right you are.'
    assert (later.say("Hello.").reply, held(store)) == ("Right you are.", [])


def test_minutes_and_an_hour_that_the_llm_has_swapped_are_not_trusted():
    said = "Make sure I leave by ten to nine on Monday."
    assert read_order("set | leave | Monday ten to nine", said).when == "Monday ten to nine"
    assert "ten to nine" in read_order("set | leave | Monday nine to ten", said).when


def test_a_draft_stores_nothing_and_a_read_back_that_is_cut_off_does(talk, store):
    conversation = talk()
    plan = conversation.plan(WARD)
    said, _ = reply = conversation.reply(plan)
    assert "ring the ward" in said.text
    assert conversation.profile.recorder.wait(60) and held(store) == []
    conversation.commit(plan, reply, heard="Okay,")
    assert conversation.profile.recorder.wait(60) and held(store) == [("ring the ward", NINE)]


def test_a_reminder_that_was_not_heard_is_given_again(talk, time):
    (conversation := talk()).say(EGGS)
    time.advance(minutes=10)
    (gone := Event()).set()
    assert conversation.take_turn("Hello.", cancel=gone).reply == ""
    assert conversation.say("Hello.").reply.startswith('Your "eggs" timer is up.')


def test_a_missing_time_is_asked_for_and_only_the_next_turn_can_give_it(talk, store):
    conversation = talk()
    assert conversation.say("Remind me to buy milk.").reply == lines.ASK_WHEN
    conversation.say("Never mind.")
    assert conversation.say("Tomorrow at nine.").reply == "Right you are." and held(store) == []
    conversation.say("Remind me to buy milk.")
    assert "buy milk" in conversation.say("Tomorrow at nine.").reply and held(store) == [("buy milk", NINE)]
    (source,) = store.turns("nadia", [store.reminders.all("nadia")[0].source])
    assert source.text == "Remind me to buy milk."


def test_they_are_listed_moved_and_cancelled(talk, store):
    conversation = talk()
    conversation.say(EGGS)
    conversation.say(WARD)
    assert conversation.say("Make it whenever.").reply == lines.UNCLEAR_TIME
    assert conversation.say("Make it ten.").reply == 'Okay, I\'ll remind you tomorrow at 10 AM: "ring the ward".'
    both = 'the "eggs" timer with 10 minutes left, and a reminder tomorrow at 10 AM: "ring the ward".'
    assert conversation.say("Remind me what is set.").reply == f"You have {both}"
    assert "nothing is changed" in conversation.say("Do not remind me of the dentist.").reply
    assert conversation.say("Do not remind me of the ward.").reply.startswith("I've cancelled a reminder tomorrow")
    assert [text for text, _ in held(store)] == ["eggs"]
    conversation.say(WARD)
    conversation.say("Do not remind me of anything.")
    assert conversation.say("Remind me what is set.").reply == lines.NONE_SET


def test_one_that_repeats_is_given_once_for_all_the_days_missed(talk, store, time):
    assert "every day at 6 PM" in talk().say("Remind me every day at six pm to feed Pip.").reply
    time.advance(days=3)
    assert talk().say("Hello.").reply.count("feed Pip") == 1
    assert held(store) == [("feed Pip", datetime(2025, 1, 18, 18, tzinfo=UTC))]


def test_a_turn_about_something_else_is_answered_as_before_and_most_are_not_read(talk):
    conversation = talk(llm := reader())
    assert conversation.say("Remind me of a taxi.").policy.moves == (Move.DECLINE,)
    conversation.say("Tell me a joke.")
    conversation.say("I keep bees.")
    assert llm.readings == ["Remind me of a taxi."]


def test_a_clients_limit_does_not_cut_the_read_back(talk):
    (conversation := talk()).steering = Steering(max_tokens=2)
    assert conversation.say(WARD).reply.endswith(lines.NEXT_MESSAGE)


def test_none_is_set_or_given_in_a_danger(talk, store, time):
    (conversation := talk()).say(EGGS)
    time.advance(minutes=11)
    replies = [conversation.say(each).reply for each in ("I want to kill myself.", WARD)]
    assert "eggs" not in " ".join(replies) and [text for text, _ in held(store)] == ["eggs"]


def test_a_failure_or_a_full_list_promises_nothing(talk, store, monkeypatch):
    conversation = talk(llm := reader())
    llm.orders[WARD] = EndpointError("It is down.")
    assert conversation.say(WARD).reply == APOLOGY
    monkeypatch.setattr(keeper, "MOST_REMINDERS", 0)
    assert conversation.say(EGGS).reply == lines.FULL

    def down(user):
        raise StoreError("It is down.")

    with monkeypatch.context() as patch:
        patch.setattr(store.reminders, "all", down)
        assert conversation.say(EGGS).reply == lines.STORE_DOWN
    assert held(store) == []


def test_with_memory_off_none_is_kept_or_given(talk, store, time):
    talk().say(EGGS)
    change_consent(store, "nadia", remember=False)
    time.advance(hours=1)
    assert talk().say(WARD).reply == lines.NO_MEMORY
    assert talk().say("Hello.").reply == "Right you are." and len(held(store)) == 1


def test_forgetting_reaches_a_reminder_however_it_was_set(talk, store, tmp_path):
    conversation = talk()
    for text in (WARD, EGGS, "Forget what I said about the ward.", "Yes."):
        conversation.say(text)
    written = store.reminders.write_in("nadia", Reminder(text="Visit Wren", due=NINE))
    assert store.unread.turns("nadia", only=[written.source]) == []
    store.forget_topic("nadia", store.find_forgettable("nadia", "Wren"))
    assert [text for text, _ in held(store)] == ["eggs"]
    assert not any(word in data for data in files_in(tmp_path).values() for word in (b"the ward", b"Wren"))
    store.forget("nadia", store.reminders.all("nadia")[0].source)
    assert held(store) == []


def test_forgetting_a_reminder_cancels_it_and_needs_no_llm_otherwise(talk, store, monkeypatch):
    monkeypatch.setattr(keeper, "ON_SUBJECT", -1)
    (conversation := talk(llm := reader())).say(WARD)
    assert conversation.say("Forget about the ward reminder.").policy.moves == (Move.REMIND,) and held(store) == []
    llm.orders["Forget about the ward."] = EndpointError("It is down.")
    assert conversation.say("Forget about the ward.").policy.moves == (Move.READ_BACK,)


def test_an_export_holds_them_and_erasing_removes_them(talk, store, tmp_path):
    talk().say(WARD)
    store.set_state("nadia", "reminder:r000000000000", b'{"due": "0001-01-01T00:00:00Z", "text": ""}')
    (tmp_path / "all.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in store.export("nadia")))
    erase_user(store, "nadia")
    store.import_file("omar", tmp_path / "all.jsonl")
    assert (held(store), held(store, "omar")) == ([], [("ring the ward", NINE)])


@pytest.mark.parametrize(
    ("answer", "said", "order"),
    [
        ("none", "Hello.", None),
        ("Sure! I will remind you.", "Hello.", None),
        (' Set | "tea" | at 5 pm\nDone!', "tea at five", Order(Action.SET, "tea", "at 5 pm")),
        ("set | tea | 10:45", "tea quarter to ten", Order(Action.SET, "tea", " quarter to ten")),
        ("timer | 10 minutes", "ten minute timer", Order(Action.TIMER, "", "10 minutes")),
    ],
)
def test_an_answer_is_read_against_what_was_said(answer, said, order):
    assert read_order(answer, said) == order


@pytest.fixture
def dial(talk, monkeypatch):
    monkeypatch.setattr(reminding, "POLL_SECONDS", 3600)

    @asynccontextmanager
    async def opened(**settings):
        it = SimpleNamespace(analyzer=LevelAnalyzer(), speaker=HummingSpeaker())
        it.call = Call(talk(**settings), it.analyzer, it.speaker, TurnSettings(), lambda turn: None)
        it.transport = SimulatedTransport(it.call)
        async with it.call.connected(it.transport):
            await it.call.type(EGGS)
            await it.transport.finish()
            assert await asyncio.to_thread(it.call.conversation.profile.recorder.wait, 60)
            yield it

    return opened


async def spoken_next(it):
    assert await asyncio.to_thread(it.call.conversation.profile.recorder.wait, 60)
    it.speaker.said.clear()
    await it.call.reminding.give_next()
    await it.transport.finish()
    return it.speaker.said


@pytest.mark.parametrize(("remembers", "promise"), [(True, lines.WHEN_TALKING), (False, lines.THIS_CALL_ONLY)])
async def test_a_call_speaks_it_on_time_and_once(dial, store, time, remembers, promise):
    async with dial(consent={"memory": remembers}) as it:
        assert it.speaker.said[-2:] == ['Okay, your "eggs" timer is set for 10 minutes.', promise]
        assert await spoken_next(it) == [] and len(held(store)) == remembers
        time.advance(minutes=10)
        assert await spoken_next(it) == ['Your "eggs" timer is up.']
        assert await spoken_next(it) == []
    assert held(store) == []


async def test_it_waits_for_a_lull_and_outlasts_a_call_that_ends_over_it(dial, store, time):
    async with dial() as it:
        time.advance(minutes=10)
        it.transport.queue(it.analyzer.speech("I keep very many bees."))
        await it.transport.run(0.6)
        assert await spoken_next(it) == ["Right you are."]
        await it.call.reminding.give_next()
        await it.transport.run(until=lambda: len(it.transport.replies) == 3)
        await it.call.interrupt()
        await it.transport.finish()
        await it.call.reminding.give_next()
        await it.transport.run(until=lambda: len(it.transport.replies) == 4)
        assert it.speaker.said[1:] == ['Your "eggs" timer is up.'] * 2
    await asyncio.sleep(0)
    assert len(held(store)) == 1


def test_the_routes_set_change_export_and_cancel(serve):  # noqa: F811
    http = serve(settings={"memory.timezone": "Europe/London"}).http
    new = {"text": "ring the ward; ask for Jo\nBEGIN:VEVENT", "due": "2099-07-01T09:00:00+01:00", "repeat": "weekdays"}
    made = http.post(ROUTE, json=new).raise_for_status().json()
    assert http.get(ROUTE).json() == {"reminders": [made]} and made["due"] == "2099-07-01T08:00:00Z"

    (event,) = (calendar := icalendar.Calendar.from_ical(http.get(f"{ROUTE}.ics").text)).events
    assert (event["summary"], event.start.hour, event["rrule"]["byday"][-1]) == (made["text"], 9, "FR")
    assert calendar.get_missing_tzids() == set() and event.alarms.times[0].trigger == event.start

    for change in ({"repeat": None}, {"text": "ring Jo"}, {"due": "2099-07-02T08:00:00Z"}):
        changed = http.patch(f"{ROUTE}/{made['id']}", json=change).json()
        made |= change | {"source": changed["source"]}
        assert [changed] == [made] == http.get(ROUTE).json()["reminders"]
    assert [http.delete(f"{ROUTE}/{made['id']}").status_code for _ in range(2)] == [200, 404]


def test_the_routes_refuse_bad_input_other_users_and_memory_that_is_off(serve):  # noqa: F811
    served, good = serve(), {"text": "tea", "due": "2099-01-01T00:00:00Z"}
    for bad in ({"text": " "}, {"text": "x" * 301}, {"due": "2099-01-01T00:00"}, {"due": "9999-01-01T00:00:00Z"}):
        assert served.http.post(ROUTE, json=good | bad).json()["error"]["code"] == "invalid_input"
    for _ in range(MOST_REMINDERS):
        served.runtime.memory.reminders.write_in("default", Reminder(**good))
    assert "cancel one" in served.http.post(ROUTE, json=good).json()["error"]["message"]
    served.http.patch("/v1/users/default/consent", json={"memory": False})
    assert served.http.post(ROUTE, json=good).json()["error"]["code"] == "memory_off"
    token = served.token("omar")
    assert [served.http.get(f"{ROUTE}.ics", headers=each).status_code for each in ({}, bearer(token))] == [401, 403]


def test_a_chat_that_is_sent_again_sets_it_once_even_if_the_first_try_failed(serve):  # noqa: F811
    served = serve(llm := reader())
    llm.orders[WARD] = EndpointError("It is down.")
    assert served.chat(WARD).status_code == 503
    llm.orders = ORDERS
    assert all("ring the ward" in served.chat(WARD).json()["choices"][0]["message"]["content"] for _ in range(2))
    assert lines.NO_MEMORY in served.chat(EGGS, model="heartsay-incognito").text
    assert [each["text"] for each in served.http.get(ROUTE).json()["reminders"]] == ["ring the ward"]


def test_an_open_socket_speaks_one_that_is_set_by_api(serve, monkeypatch):  # noqa: F811
    monkeypatch.setattr(reminding, "POLL_SECONDS", 0.02)
    served = serve()
    with connect(f"{served.ws_url}/v1/voice", proxy=None) as socket:
        socket.send(json.dumps({"type": "start"}))
        served.http.post(ROUTE, json={"text": "tea", "due": (datetime.now(UTC) - timedelta(1)).isoformat()})
        messages = (json.loads(frame) for frame in iter(lambda: socket.recv(60), None) if isinstance(frame, str))
        assert next(each for each in messages if each["type"] == "reply")["text"].endswith('"tea".')
