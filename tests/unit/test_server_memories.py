"""The routes under /v1/users."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.dialogue.consent import change_consent, erase_user
from server_fakes import GatedLlm, files_in, until
from server_fakes import serve as serve

ME = "/v1/users/default"


def add(served, text, base=ME):
    response = served.http.post(f"{base}/memories", json={"text": text})
    assert response.status_code == 201, response.text
    return response.json()["memories"][0]


def listed(served, base=ME, **query):
    return [each["text"] for each in served.http.get(f"{base}/memories", params=query).json()["memories"]]


def test_a_fact_is_added_found_corrected_and_forgotten(serve):
    served = serve()
    add(served, "I keep bees.")
    old = add(served, "I live in Oslo.")
    found = served.http.post(f"{ME}/memories/search", json={"query": "Where do I live?", "k": 1}).json()["memories"]
    assert [each["text"] for each in found] == ["I live in Oslo."]
    new = served.http.patch(f"{ME}/memories/{old['id']}", json={"text": "I live in Bergen."}).json()["memories"][0]
    assert listed(served) == ["I keep bees.", "I live in Bergen."] and "I live in Oslo." in listed(served, history=True)
    assert served.http.delete(f"{ME}/memories/{new['id']}").json()["facts"] == 2
    assert not any(town in served.http.get(f"{ME}/export").text for town in ("Oslo", "Bergen"))
    for method in ("DELETE", "PATCH"):
        assert served.http.request(method, f"{ME}/memories/{new['id']}", json={"text": "Hello."}).status_code == 404


@pytest.mark.parametrize("related", [False, True])
def test_forgetting_is_shown_first_and_takes_only_what_was_shown(serve, related):
    served = serve(ScriptedLlm("Oh."))
    told = ["I had a miscarriage in June.", "I dream about the miscarriage.", "Nobody mentions the miscarriage."]
    memory = f"{ME}/memories/{add(served, told[0])['id']}"
    served.chat(told[1])
    stale = served.http.get(f"{memory}/forgetting").json()
    assert (stale["words"], stale["related"]["words"], len(stale["related"]["replies"])) == (told[:1], told[1:2], 1)
    served.chat(told[2])
    assert served.http.delete(memory, params={"related": True}).status_code == 400
    assert served.http.delete(memory, params={"related": related, "shown": stale["shown"]}).status_code == 409
    assert sorted(served.turns(role="user")) == sorted(told)
    shown = served.http.get(f"{memory}/forgetting").json()["shown"]
    gone = served.http.delete(memory, params={"related": related, "shown": shown}).json()
    assert sorted(gone["words"] + gone["related"]) == sorted(told)
    assert sorted(gone["related"]) == served.turns(role="user") == ([] if related else told[1:])
    assert served.http.get(f"{memory}/forgetting").status_code == 404


def test_an_empty_id_erases_nothing(serve):
    served = serve()
    add(served, "I keep bees.")
    assert served.http.delete(f"{ME}/memories/", follow_redirects=True).status_code == 404
    assert listed(served) == ["I keep bees."]


def test_an_export_can_be_imported(serve, tmp_path):
    served = serve()
    served.chat("My sister is called Wren.")
    response = served.http.get(f"{ME}/export")
    (tmp_path / "export.jsonl").write_bytes(response.content)
    served.runtime.memory.import_file("copy", tmp_path / "export.jsonl")
    assert "attachment" in response.headers["content-disposition"]
    assert listed(served, "/v1/users/copy") == listed(served) != []


def test_odd_user_ids_are_each_their_own_user(serve):
    served = serve()
    names = [
        "a",
        "a/b",
        "a%2Fb",
        "a/memories",
        "a b",
        "a+b",
        "A",
        "zoë@example.org",
        "+1 (555) 0100",
        "?#\n",
        "../a",
        "猫",
    ]
    for number, name in enumerate(names):
        served.chat(f"I keep {number} bees.", user=name)
    for number, name in enumerate(names):
        assert listed(served, f"/v1/users/{quote(name, safe='')}") == [f"I keep {number} bees."]
    assert {served.http.get(f"/v1/users/{bad}/memories").status_code for bad in ("%FF", "%00", "%20")} == {400}


def forget_by_route(served):
    served.http.delete(f"{ME}/memories/{served.runtime.memory.facts('default')[0].id}").raise_for_status()


WAYS_TO_FORGET = {
    "forget": forget_by_route,
    "erase": lambda served: served.http.delete(f"{ME}/memories").raise_for_status(),
    "forget elsewhere": lambda served: served.runtime.memory.forget("default", "f1"),
    "erase elsewhere": lambda served: erase_user(served.runtime.memory, "default"),
}


@pytest.mark.parametrize("way", WAYS_TO_FORGET)
def test_what_is_forgotten_leaves_the_open_conversation(serve, way):
    served = serve(llm := ScriptedLlm())
    served.chat("My dog is called Biscuit.")
    served.chat("It rained all day.")
    assert "Biscuit" in str(llm.requests[-1].messages)
    WAYS_TO_FORGET[way](served)
    served.chat("I walked the dog.")
    assert "walked" in llm.last_prompt and "Biscuit" not in str(llm.requests[-1].messages)
    assert "Biscuit" not in served.http.get(f"{ME}/export").text


def test_erasing_waits_for_the_turn_under_way_and_takes_it_too(serve):
    served = serve(llm := GatedLlm())
    served.runtime.memory.add_fact("omar", "I keep goats.")
    with ThreadPoolExecutor() as threads:
        turn = threads.submit(served.chat, "I keep bees.")
        until(lambda: llm.waiting)
        erasing = threads.submit(served.http.delete, f"{ME}/memories")
        until(lambda: served.state.pool.waiting("default") == 2)
        llm.go.set()
        assert turn.result().is_success and erasing.result().json() == {"erased": "default"}
    assert not served.turns() and served.turns("omar")


def test_consent_says_whether_it_was_asked_holds_at_once_and_outlives_erasing(serve):
    served = serve(settings={"consent.voice_emotion": False})
    available = {"memory": True, "voice_emotion": False}
    assert served.http.get(f"{ME}/consent").json() == {
        "memory": True,
        "voice_emotion": True,
        "asked": False,
        "available": available,
    }
    first = served.chat("I keep bees.").json()["heartsay"]
    assert served.http.patch(f"{ME}/consent", json={"memory": True}).json()["asked"]
    assert served.chat("I keep hens.").json()["heartsay"]["session"] == first["session"]
    assert served.http.patch(f"{ME}/consent", json={"memories": False}).status_code == 400
    served.http.patch(f"{ME}/consent", json={"memory": False})
    assert not served.chat("I keep goats.").json()["heartsay"]["stored"]
    assert served.turns(role="user") == ["I keep bees.", "I keep hens."]
    served.http.delete(f"{ME}/memories")
    assert served.http.get(f"{ME}/consent").json()["memory"] is False
    change_consent(served.runtime.memory, "default", remember=True)
    assert served.chat("I keep ducks.").json()["heartsay"]["stored"]
    change_consent(served.runtime.memory, "default", remember=False)
    assert not served.chat("I keep geese.").json()["heartsay"]["stored"]


def test_the_graph_joins_people_to_the_user_and_a_role_to_its_person(serve):
    served = serve()
    facts = [add(served, text)["id"] for text in ("My sister is called Wren.", "Wren lives in Oslo.", "I keep bees.")]
    graph = served.http.get(f"{ME}/graph").json()
    nodes = {each["name"]: each for each in graph["nodes"]}
    assert (nodes["Wren"]["role"], nodes["Wren"]["facts"]) == ("sister", facts[:2]) and "sister" not in nodes
    edges = {(each["source"], each["target"]) for each in graph["edges"]}
    assert {("you", nodes["Wren"]["id"]), (nodes["Wren"]["id"], nodes["Oslo"]["id"])} <= edges | {
        pair[::-1] for pair in edges
    }


def test_the_timeline_shows_what_was_learned_and_replaced(serve):
    served = serve()
    for text in ("I live in Oslo.", "I play chess.", "I live in Bergen now.", "I don't play chess any more."):
        served.chat(text)
    changes = served.http.get(f"{ME}/timeline").json()["changes"]
    assert [each["change"] for each in changes] == ["replaced", "replaced", "learned", "learned"]
    assert "Bergen" in changes[1]["fact"]["text"] and "Oslo" in changes[1]["before"][0]["text"]


def test_mood_is_averaged_by_day_and_week_from_what_the_user_said(serve):
    served, now = serve(), datetime.now(UTC)
    monday = now - timedelta(days=now.weekday() + 14)
    for days, text in (
        (-700, "I am furious."),
        (0, "I am sad."),
        (0, "Still sad."),
        (1, "I am happy."),
        (7, "So happy."),
    ):
        served.runtime.memory.add_turn("default", session="s", role="user", text=text, time=monday + timedelta(days))
    add(served, "I am scared of wasps.")
    mood = served.http.get(f"{ME}/mood").json()
    assert [(each["turns"], each["family"]) for each in mood["days"]] == [(2, "sadness"), (1, "joy"), (1, "joy")]
    assert [(each["turns"], each["valence"] > 0) for each in mood["weeks"]] == [(3, False), (1, True)]
    assert mood["weeks"][0]["start"] == monday.date().isoformat()


def test_a_kiosk_shows_no_memories_and_its_chat_stores_nothing(serve):
    served = serve(llm := ScriptedLlm(), {"server.kiosk": True})
    served.runtime.memory.add_fact("default", "My dog is called Biscuit.")
    before = files_in(served.runtime.settings.data_dir)
    assert served.http.get(f"{ME}/memories").json()["error"]["code"] == "kiosk"
    assert served.http.get("/v1/me").json()["user"] is None
    assert served.chat("I walked my dog.").is_success and "Biscuit" not in str(llm.requests)
    assert files_in(served.runtime.settings.data_dir) == before
