"""The routes and socket messages that give conversations a past: visits, reasons, marks, settings and imports."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.dialogue.consent import change_consent
from heartsay.errors import ModelError
from heartsay.server.deliveries import Deliveries
from page_scripts import last_prompt, told
from server_fakes import serve as serve
from server_fakes import until
from socket_clients import call

ME = "/v1/users/default"
ID = "t0123456789abcdef"


def quiet(client):
    client.send("mute", muted=True)
    return client


def test_a_typed_turn_with_an_id_is_answered_once_on_any_connection_and_after_a_restart(serve):
    served = serve()
    for guest, restarted in ((False, True), (True, False)):
        with call(served, guest=guest) as client:
            quiet(client).send("text", text="I keep bees.", id=ID)
            client.send("text", text="I keep bees.", id=ID)
            until(lambda client=client: client.next() and client.all("turn") and client.all("repeated"))
            assert [each["id"] for each in client.all("transcript")] == [ID]
            assert (client.all("turn")[0]["id"], client.all("turn")[0]["stored"]) == (ID, not guest)
        if restarted:
            served.state.deliveries = Deliveries()
        with call(served, guest=guest) as client:
            client.send("text", text="I keep bees.", id=ID)
            assert client.until("repeated")["id"] == ID
    assert [(turn["id"], turn["text"]) for turn in served.stored()][::2] == [(ID, "I keep bees.")]


def test_a_refused_turn_is_named_and_its_id_can_be_used_again(serve):
    with call(serve()) as client:
        quiet(client).send("text", text=" ", id=ID)
        assert client.until("error")["id"] == ID
        client.send("text", text="Hello.", id=ID)
        assert client.until("turn")["id"] == ID


@pytest.mark.parametrize(("days", "same"), [(0, True), (3, False)])
def test_a_resumed_conversation_is_in_the_prompt_and_is_the_same_visit_only_until_it_lapses(serve, days, same):
    served = serve(llm := ScriptedLlm())
    told(served, "There is no point.", days=days)
    told(served, "Guess the colour.", days=days, reply="Is it mauve?")
    with call(served) as client:
        quiet(client).send("resume", session="old")
        turn = client.turn("Try again.")
    assert "Is it mauve?" in last_prompt(llm) and ("no point" in last_prompt(llm)) == same == (turn["session"] == "old")
    for start in ({"user": "omar"}, {"guest": True}):
        with call(served, **start) as client:
            quiet(client).send("resume", session="old")
            assert client.turn("Try again.")["session"] != "old" and "mauve" not in last_prompt(llm)


def test_a_reply_that_is_muted_while_it_plays_is_kept_as_far_as_it_was_shown(serve):
    served = serve(ScriptedLlm(long := "One two three four five six seven eight nine ten eleven twelve."))
    with call(served) as client:
        client.send("text", text="Count for me.")
        until(lambda: client.next() and "an AI" in " ".join(each["text"] for each in client.all("reply")))
        client.listen(0.3)
        first = quiet(client).turn("Thanks.")
    assert first["reply"].startswith(long)


def test_an_exercise_gives_its_cues_and_keeps_its_pace_when_muted(serve):
    with call(serve()) as client:
        quiet(client).send("text", text="Please breathe with me.")
        until(lambda: client.next() and len(client.all("reply")) == 4)
    assert [(each["cue"], round(each["seconds"])) for each in client.all("reply")[2:]] == [("in", 4), ("out", 6)]


def test_why_the_llm_gave_no_reply_on_a_call_is_logged(serve, caplog):
    with call(serve(ScriptedLlm(ModelError("Nothing answers at the endpoint.")))) as client:
        quiet(client).turn("I keep bees.")
    assert "Nothing answers at the endpoint." in caplog.text and "bees" not in caplog.text


def test_reasons_match_the_turn_name_memories_only_by_id_and_lose_one_that_is_forgotten(serve):
    served = serve()
    (fact,) = served.runtime.memory.add_fact("default", "My sister is called Wren.")
    turn = served.chat("What is my sister called?").json()["heartsay"]
    until(lambda: len(served.stored()) == 3)
    _, said, reply = served.stored()
    reasons = served.http.get(f"{ME}/turns/{said['id']}").json()["reasons"]
    assert all(reasons[key] == turn[key] for key in ("emotion", "intent", "risk", "policy"))
    assert [each["text"] for each in reasons["memories"]] == [fact.text] and "Wren" not in json.dumps(reply)
    served.http.delete(f"{ME}/memories/{fact.id}")
    assert served.http.get(f"{ME}/turns/{reply['id']}").json()["reasons"]["memories"] == []


def test_reasons_that_came_in_an_import_and_are_not_ours_are_left_out(serve):
    served = serve()
    for reasons in ({"memories": 3}, {"memories": [{"sources": []}], "risk": ["x"]}, {"memories": []}):
        turn = served.runtime.memory.add_turn("default", session="s", role="assistant", text="Hi.", reasons=reasons)
        assert served.http.get(f"{ME}/turns/{turn.id}").json()["reasons"] is None


def test_a_visit_is_summed_up_without_words_of_danger_and_deleted_as_previewed(serve):
    served = serve()
    told(served, "Hello.", "first", 9)
    told(served, "I keep bees.", "first", 9, reply="Lovely.")
    served.chat("It is a mild day.")
    served.chat("I'm so sad that I want to kill myself.")
    until(lambda: len(served.stored()) == 8)
    visits = served.http.get(f"{ME}/visits").json()["visits"]
    assert [(each["summary"], each["turns"]) for each in visits] == [(["It is a mild day."], 2), (["I keep bees."], 2)]
    going = served.http.get(f"{ME}/visits/first/forgetting").json()
    assert ({*going["words"]}, going["replies"]) == ({"Hello.", "I keep bees."}, ["I see.", "Lovely."])
    assert served.http.delete(f"{ME}/visits/first", params={"shown": "stale"}).status_code == 409
    assert served.http.delete(f"{ME}/visits/first", params={"shown": going["shown"]}).json()["turns"] == 4
    assert served.http.get(f"{ME}/visits/first").status_code == 404
    assert len(served.stored()) == 4 and served.runtime.memory.facts("default") == []


def test_the_week_is_in_the_persons_zone_and_leaves_out_mere_remarks_and_dangers(serve):
    served, late = serve(), datetime(2025, 3, 10, 3, tzinfo=UTC)
    lifted = told(served, "I am happy about the garden.", time=late)
    for text in ("So happy!", "I am sad about the move.", "I am sad, and there is no point."):
        told(served, text, time=late - timedelta(days=2))

    def week(timezone):
        return served.http.get(f"{ME}/week", params={"last": "2025-03-09", "timezone": timezone}).json()

    west = week("America/Los_Angeles")
    assert [(each["turn"], each["day"]) for each in west["lifted"]] == [(lifted.id, "2025-03-09")]
    assert [each["text"] for each in west["weighed"]] == ["I am sad about the move."]
    assert week("Nowhere/Known")["lifted"] == []
    served.http.patch(f"{ME}/settings", json={"timezone": "America/Los_Angeles"})
    assert week("Asia/Tokyo") == west


def test_settings_reach_the_prompt_the_policy_and_the_helpline_even_with_memory_off(serve):
    served = serve(llm := ScriptedLlm(), {"region": "US"})
    change_consent(served.runtime.memory, "default", remember=False)
    chosen = {"name": "Jo", "questions": "fewer", "region": "gb", "pace": 0.8}
    assert "116 123" in served.http.patch(f"{ME}/settings", json=chosen).json()["help"]["text"]
    with call(served) as client:
        assert not quiet(client).turn("I am sad about the move.")["policy"]["questions"]
        assert client.ready["pace"] == 0.8 and "Call me Jo." in last_prompt(llm)
        client.send("text", text="I want to kill myself")
        assert "116 123" in client.until("crisis")["text"]


def test_the_later_of_a_setting_and_a_spoken_wish_holds(serve):
    served = serve()

    def asks():
        with call(served) as client:
            return quiet(client).turn("I am sad about the move.")["policy"]["questions"]

    served.http.patch(f"{ME}/settings", json={"questions": "fewer"})
    with call(served) as client:
        quiet(client).turn("Ask me more questions.")
    served.http.patch(f"{ME}/settings", json={"region": "GB"})
    assert asks()
    served.http.patch(f"{ME}/settings", json={"name": "Jo"})
    assert not asks()


def test_the_prompts_clock_is_the_devices_unless_a_zone_is_chosen(serve, monkeypatch):
    monkeypatch.setattr("heartsay.dialogue.background.clock_time", lambda time: f"UTC{time:%z}")
    served = serve()
    for chosen, offset in ((None, "+0900"), ("Pacific/Honolulu", "-1000")):
        served.http.patch(f"{ME}/settings", json={"timezone": chosen})
        with call(served, timezone="Asia/Tokyo") as client:
            quiet(client).turn("I keep bees.")
        assert f"It is UTC{offset}." in last_prompt(served.runtime.llm)


@pytest.mark.parametrize(
    "wrong", [{"voice": "/etc/x.onnx"}, {"pace": 3}, {"region": "XX"}, {"timezone": "../x"}, {"nam": ""}]
)
def test_a_bad_setting_changes_none(serve, wrong):
    served = serve()
    assert served.http.patch(f"{ME}/settings", json={"name": "Jo"} | wrong).status_code == 400
    assert served.http.get(f"{ME}/settings").json()["name"] == ""


def test_an_import_may_be_over_the_usual_body_limit_and_a_bad_one_names_no_path(serve):
    served = serve(settings={"server.max_body_kb": 1, "memory.max_import_mb": 0.01})
    turn = {"session": "s", "time": "2025-03-11T09:30:00Z", "role": "user", "text": "A quiet day."}
    file = "\n".join(json.dumps(turn | {"id": f"a{number}"}) for number in range(30))
    *progress, last = map(json.loads, served.http.post(f"{ME}/import", content=file).iter_lines())
    assert progress[0].keys() == {"task", "done", "total"} and (last["imported"], len(served.turns())) == (30, 30)
    bad = served.http.post(f"{ME}/import", content=f"{file}\n{{")
    assert (bad.status_code, bad.json()["error"]["message"][:18]) == (400, "The file, line 31:")
    assert served.http.post(f"{ME}/import", content=file * 4).status_code == 413
    change_consent(served.runtime.memory, "default", remember=False)
    assert served.http.post(f"{ME}/import", content=file).json()["error"]["code"] == "memory_off"
    assert served.state.importing == set()
