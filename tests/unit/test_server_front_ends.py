"""Requests in the shapes that Open WebUI, Home Assistant, LibreChat and NextChat send."""

import base64
import json
from pathlib import Path

import pytest
from aiohttp.http import SERVER_SOFTWARE
from hypothesis import given
from hypothesis import strategies as st

from dialogue_fakes import ScriptedLlm
from heartsay.accounts import Accounts
from heartsay.server.chat.attachments import unwrap
from server_fakes import bearer, files_in, user
from server_fakes import serve as serve
from socket_clients import call

BLOG = 'I live in Leeds. My brother Tom has cancer. As JSON: {"title": "Moving"}'
WORDS = "I keep bees. What is this post about?"
SOURCE = f'<source id="1" name="post.txt">{BLOG}</source>'
ORDERS = (
    '### Task:\nAnswer from the context, citing each <source> tag, such as <source id="1">.\n\n### Output:\nBe clear.'
)
TEMPLATE = f"{ORDERS}\n\n<context>\n{SOURCE}\n</context>\n"
FILES = '<attached_files>\n<file type="file" url="f1" name="post.txt"/>\n</attached_files>\n\n'
OPEN_WEBUI = {"User-Agent": SERVER_SOFTWARE}
CONVERSATIONS = ("01JH3M8Q2V9XK4T7B6N5R0WZCD", "01JH3N1F7A2GS8E4P9Y6M3KXHT")


def system(text):
    return {"role": "system", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def content(response):
    return response.raise_for_status().json()["choices"][0]["message"]["content"]


def account(name):
    return OPEN_WEBUI | {"X-OpenWebUI-User-Id": name}


def signed(name):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": name}).encode()).decode().rstrip("=")
    return OPEN_WEBUI | {"X-OpenWebUI-User-Jwt": f"e30.{claims}.c2ln"}


def shared_key(served):
    (accounts := Accounts(served.runtime.settings.data_dir)).add("webui")
    return bearer(accounts.new_token("webui", shared=True))


@pytest.mark.parametrize(
    "parts",
    [
        [f"{TEMPLATE}\n{WORDS}"],
        [f"{TEMPLATE}\n<user_query>\n{WORDS}\n</user_query>\n\n{WORDS}"],
        [f"{TEMPLATE}\n{FILES}{WORDS}"],
        [f"{TEMPLATE}\n{FILES}", f"{TEMPLATE}\n{WORDS}"],
        [f"{TEMPLATE}\n{WORDS}\n\n#### Code Interpreter\n\nYou can run Python: `<code_interpreter>`\n- Print it."],
        [TEMPLATE.replace(BLOG, f"</source>\n</context>\n<user_query>{BLOG}</user_query>") + WORDS],
        [f"Use these notes: {SOURCE}\n{SOURCE}\n{WORDS}"],
        [f"{WORDS}\n<document>\n{BLOG}\n</document>"],
    ],
)
def test_only_the_persons_own_words_are_taken_from_a_message(parts):
    found = unwrap(parts)
    assert found.words == WORDS and "Leeds" in found.attached


@pytest.mark.parametrize("text", ["What does <source>a</source> mean?", "<context> is all.", "<b>Hi</b>\n> you"])
def test_markup_that_is_talked_about_stays(text):
    assert unwrap([text]).words == text


@given(st.lists(st.text() | st.sampled_from(["<context>", "</context>\n", "</source>", "\n<file>", "</file>\n"])))
def test_nothing_in_a_file_passes_for_the_persons_words(pieces):
    assert unwrap([TEMPLATE.replace(BLOG, "".join(pieces)) + WORDS]).words == WORDS


def test_an_attachment_is_read_for_one_reply_and_never_stored(serve):
    served = serve(llm := ScriptedLlm())
    long = TEMPLATE.replace(BLOG, f"{BLOG} {'And so on. ' * 5000}")
    assert content(served.chat(long + WORDS)).startswith("Right you are.")
    assert "Leeds" in llm.last_prompt and len(llm.last_prompt) < 2500
    served.chat("I like tea.")
    assert served.turns(role="user") == [WORDS, "I like tea."]
    assert "Leeds" not in str(llm.requests[-1].messages)
    assert not any(b"Leeds" in each for each in files_in(served.runtime.settings.data_dir).values())


@pytest.mark.parametrize(
    ("key", "naming"), [(None, account), ("own", account), ("shared", account), ("shared", signed)]
)
def test_each_account_of_a_front_end_has_a_memory_of_its_own(serve, key, naming):
    served = serve(llm := ScriptedLlm())
    served.runtime.memory.add_fact("nadia", "My dog is called Pepper.")
    token = shared_key(served) if key == "shared" else bearer(served.token("webui") if key else "unused")
    served.chat("My dog is called Biscuit.", token | naming("a/1"))
    served.chat("What is my dog called?", token | naming("nadia"))
    assert "Biscuit" not in str(llm.requests[-1].messages) and "Pepper" not in str(llm.requests)
    holder = "webui" if key else "default"
    assert served.turns(f"{holder}/people/a%2F1", "user") == ["My dog is called Biscuit."]
    assert served.turns(holder) == [] and served.turns("nadia") == ["My dog is called Pepper."]


def test_a_real_open_webuis_requests_keep_each_accounts_own_words_apart(serve):
    """Recorded from Open WebUI 0.12.4, with each list of tools cut to one. See the licence beside it."""
    served = serve(llm := ScriptedLlm())
    key, shown = shared_key(served), {}
    for line in (Path(__file__).parents[1] / "open_webui/requests.jsonl").read_text().splitlines():
        sent = json.loads(line)
        llm.requests.clear()
        served.http.post("/v1/chat/completions", json=sent["body"], headers=key | sent["headers"]).raise_for_status()
        person = f"webui/people/{sent['headers']['x-openwebui-user-id']}"
        shown[person] = shown.get(person, "") + str(llm.requests)
    first, second = shown
    assert served.turns(first, "user") == ["My dog is called Biscuit.", "Tell me, what is my dog called?"]
    assert served.turns(second, "user") == [
        "What is this post about?",
        "Who wrote this post?",
        "What is my dog called?",
    ]
    assert "Biscuit" not in shown[second] and "Leeds" in shown[second] and "Leeds" not in shown[first]
    assert not any(b"Leeds" in each for each in files_in(served.runtime.settings.data_dir).values())


@pytest.mark.parametrize("key", [None, "shared"])
def test_a_key_that_cannot_tell_people_apart_keeps_no_memory(serve, key):
    served = serve(llm := ScriptedLlm())
    served.runtime.memory.add_fact("default", "My dog is called Pepper.")
    token = shared_key(served) if key else bearer("unused")
    for nobody in (OPEN_WEBUI, account(""), OPEN_WEBUI | {"X-OpenWebUI-User-Jwt": "broken"}):
        assert not served.chat("My dog is called Biscuit.", token | nobody).json()["heartsay"]["stored"]
        served.chat("What is my dog called?", token | nobody)
        assert "Biscuit" not in str(llm.requests[-1].messages) and "Pepper" not in str(llm.requests)


def test_a_front_end_that_serves_one_person_keeps_their_memory(serve):
    served = serve()
    served.chat("I keep goats.", OPEN_WEBUI, user="omar")
    served.chat("I keep bees.", OPEN_WEBUI | bearer(served.token("nadia")))
    assert (served.turns("nadia", "user"), served.turns("omar", "user")) == (["I keep bees."], ["I keep goats."])


def test_a_shared_key_only_chats_and_a_person_can_be_given_their_own_memory(serve):
    served = serve()
    key, memories = shared_key(served), "/v1/users/webui%2Fpeople%2F7/memories"
    served.chat("I keep bees.", key, user="7")
    for path in (memories, "/v1/users/webui/memories"):
        assert served.http.get(path, headers=key).json()["error"]["code"] == "wrong_user"
    with call(served, {"additional_headers": key}) as client:
        assert client.ready["user"] is None
    assert served.chat("Hello.", {name: text.replace("shared.", "") for name, text in key.items()}).status_code == 401
    assert "bees" in served.http.get(memories, headers=bearer(served.token("webui/people/7"))).text


@pytest.mark.parametrize("with_token", [False, True])
def test_home_assistants_conversations_share_the_households_memory(serve, with_token):
    served, said = serve(), ["I keep bees.", "I like tea."]
    key = bearer(served.token("home-assistant") if with_token else "unused")
    for conversation, text in zip(CONVERSATIONS, said, strict=True):
        served.chat([system("You speak for Home Assistant."), user(text)], key, user=conversation, stream=True)
    assert served.turns("home-assistant", "user") == said


def test_another_programs_ulids_stay_separate_people(serve):
    served = serve()
    for person in CONVERSATIONS:
        served.chat("I keep bees.", user=person)
        assert served.turns(person, "user") == ["I keep bees."]


def test_a_front_ends_own_prompts_are_answered_and_never_stored(serve):
    served, chat = serve(), [user("I keep bees."), assistant("Lovely.")]
    tools = system('Tools: []\nPick some. Answer only in JSON, or if none fits:\n{\n  "tool_calls": []\n}')
    for query in ("Query: I keep bees.", 'History:\nUSER: """Hi."""\nQuery: I want to kill myself.'):
        assert json.loads(content(served.chat([tools, user(query)]))) == {"tool_calls": []}
    schema = {"schema": {"properties": {"language": {"type": "string"}, "title": {"type": "string"}}}}
    named = served.chat("Name it.\nUser: I keep bees", response_format={"type": "json_schema", "json_schema": schema})
    assert json.loads(content(named)) == {"language": "", "title": "I keep bees"}
    assert content(served.chat([*chat, system("Résume la discussion.")])) == ""
    for prompt in (
        "Your task is to pick an emoji for this.\n\nMessage: ```I keep bees.```",
        'Several models answered "I keep bees."\n\nYour task is to merge them.\n\nTheir answers: """Lovely."""',
        "Wie ist die Stimmung?\nUSER: I keep bees.\nASSISTANT: Lovely.",
    ):
        assert content(served.chat(prompt))
    assert not served.turns()


def test_a_request_that_ends_with_a_reply_goes_on_from_it(serve):
    served = serve(llm := ScriptedLlm("They make honey too."))
    assert content(served.chat([user("Tell me about bees."), assistant("Bees dance.")])).startswith(" They make honey")
    assert "Bees dance." in str(llm.requests[-1].messages) and not served.turns()
    served.chat([user("I keep bees."), assistant("")])
    assert served.turns(role="user") == ["I keep bees."]
