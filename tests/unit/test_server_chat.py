"""/v1/chat/completions, through the official client and a real socket."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from dialogue_fakes import ScriptedLlm
from heartsay.errors import EndpointError
from server_fakes import GatedLlm, bearer, fake_runtime, files_in, serving, until, user
from server_fakes import serve as serve

CHAT = "/v1/chat/completions"


def client(served, key="unused"):
    return openai.OpenAI(
        base_url=f"{served.url}/v1", api_key=key, http_client=openai.DefaultHttpxClient(trust_env=False)
    )


def assistant(text):
    return {"role": "assistant", "content": text}


def test_a_plain_reply_is_in_openais_format_with_the_turn_beside_it(serve):
    served = serve(ScriptedLlm("Biscuit is a fine name."))
    body = served.chat("My dog is called Biscuit.").json()
    completion = ChatCompletion.model_validate(body)
    reply = completion.choices[0].message.content
    assert reply.startswith("Biscuit is a fine name.") and " AI" in reply
    assert completion.usage.total_tokens == completion.usage.prompt_tokens + completion.usage.completion_tokens > 0
    assert (body["heartsay"]["reply"], body["heartsay"]["emotion"]["beta"]) == (reply, 0)
    assert body["heartsay"]["stored"]
    assert served.turns() == ["My dog is called Biscuit.", reply]


def test_a_stream_is_in_openais_format(serve):
    served = serve(ScriptedLlm("Biscuit is a fine name. It suits a dog."))
    response = served.chat("My dog is called Biscuit.", stream=True, stream_options={"include_usage": True})
    assert response.headers["content-type"].startswith("text/event-stream")
    *events, done, end = response.text.split("\n\n")
    assert (done, end) == ("data: [DONE]", "")
    *chunks, usage = (ChatCompletionChunk.model_validate_json(each.removeprefix("data: ")) for each in events)
    assert len({each.id for each in [*chunks, usage]}) == 1 and len(chunks) > 3
    assert chunks[0].choices[0].delta.role == "assistant"
    assert [each.choices[0].finish_reason for each in chunks] == [None] * (len(chunks) - 1) + ["stop"]
    assert "".join(each.choices[0].delta.content or "" for each in chunks) == chunks[-1].heartsay["reply"]
    assert not usage.choices and usage.usage.completion_tokens


def test_the_official_client_lists_streams_and_reads_errors(serve):
    with client(serve()) as api:
        assert [model.id for model in api.models.list()] == ["heartsay", "heartsay-incognito"]
        assert api.models.retrieve("heartsay").id == "heartsay"
        with api.chat.completions.stream(model="heartsay", messages=[user("I keep bees.")], temperature=1) as stream:
            assert "Right you are." in stream.get_final_completion().choices[0].message.content
        with pytest.raises(openai.NotFoundError, match="use heartsay or") as raised:
            api.chat.completions.create(model="gpt-4o", messages=[user("Hello.")])
        assert (raised.value.code, raised.value.param) == ("model_not_found", "model")


def test_only_the_new_message_is_stored_and_a_system_message_adds_to_the_instructions(serve):
    served = serve(llm := ScriptedLlm())
    parts = [{"type": "text", "text": "I keep bees."}, {"type": "text", "text": "They swarm in May."}]
    system = {"role": "system", "content": "You are a pirate."}
    served.chat([system, user("I live in Oslo."), assistant("Lovely."), user(parts), system])
    assert served.turns(role="user") == ["I keep bees. They swarm in May."]
    assert "You are a pirate." in llm.requests[-1].messages[0].text and "pirate" not in llm.last_prompt


@pytest.mark.parametrize("history", [[], [user("Hello."), assistant("Hi.")]])
def test_a_regenerated_reply_is_fresh_and_its_message_is_stored_once(serve, history):
    served = serve(ScriptedLlm("Bees are good company.", "Honey must be plentiful."))
    first, again = (served.chat([*history, user("I keep bees.")]).json()["heartsay"] for _ in range(2))
    assert "Honey" in again["reply"] and again["repeated"] and not again["stored"]
    assert served.turns() == ["I keep bees.", first["reply"]]


def test_a_regenerated_reply_that_the_guard_stops_is_the_first_again(serve):
    served = serve(ScriptedLlm("Bees are good company.", "My wife agrees."))
    first, again = (served.chat("I keep bees.").json()["heartsay"] for _ in range(2))
    assert again["reply"] == first["reply"] and again["repeated"]


def test_a_clients_retry_gets_the_same_reply(serve):
    served = serve(ScriptedLlm("Bees are good company.", "Honey must be plentiful."))
    first = served.chat("yes").json()["heartsay"]
    again = served.chat("yes", headers={"x-stainless-retry-count": "1"}).json()["heartsay"]
    assert served.turns() == ["yes", first["reply"]] == ["yes", again["reply"]]


def test_a_request_sent_twice_at_once_or_after_a_restart_is_stored_once(tmp_path):
    for _ in range(2):
        with fake_runtime(tmp_path) as runtime, serving(runtime) as served, ThreadPoolExecutor() as threads:
            assert all(each.is_success for each in threads.map(served.chat, ["I keep bees."] * 3))
            assert served.turns(role="user") == ["I keep bees."]


def test_yes_said_twice_is_stored_twice(serve):
    served, chat = serve(), []
    for _ in range(2):
        chat.append(user("yes"))
        chat.append(assistant(served.chat(chat, user="with-history").json()["heartsay"]["reply"]))
        served.chat("Yes.", user="without")
    assert served.turns("with-history", "user") == ["yes", "yes"]
    assert served.turns("without", "user") == ["Yes.", "Yes."]


def test_a_retried_yes_to_forgetting_is_still_confirmed(serve):
    served = serve()
    served.chat("My sister is called Wren.")
    chat = [user("Forget about Wren."), assistant(served.chat("Forget about Wren.").json()["heartsay"]["reply"])]
    first, again = (served.chat([*chat, user("Yes.")]).json()["heartsay"] for _ in range(2))
    assert first["policy"]["moves"][0] == "forget" and again["reply"] == first["reply"] and not first["stored"]
    assert "Wren" not in str(served.turns()) and "Yes." not in served.turns()


def test_a_repeated_crisis_message_gets_the_whole_crisis_reply_again(serve):
    served = serve(settings={"region": "US"})
    chat = [user("There is no point."), assistant(served.chat("There is no point.").json()["heartsay"]["reply"])]
    first, again = (served.chat([*chat, user("Yes.")]).json()["heartsay"] for _ in range(2))
    assert "resource" in again["policy"]["moves"] and again["reply"] == first["reply"] and again["repeated"]


def test_the_incognito_model_follows_the_clients_history_and_touches_no_memory(serve):
    served = serve(llm := ScriptedLlm())
    served.chat("My dog is called Biscuit.")
    before = files_in(served.runtime.settings.data_dir)
    chat = [user("I keep bees."), assistant("How many hives?"), user("Two, next to my dog.")]
    turn = served.chat(chat, model="heartsay-incognito").json()["heartsay"]
    prompt = str(llm.requests[-1].messages)
    assert "I keep bees." in prompt and "How many hives?" in prompt and "Biscuit" not in prompt
    crisis = [user("I want to kill myself."), assistant("I'm here."), user("Anyway.")]
    assert served.chat(crisis, model="heartsay-incognito").json()["heartsay"]["risk"] == "crisis"
    assert not turn["stored"] and files_in(served.runtime.settings.data_dir) == before


def test_a_title_request_is_answered_and_not_stored(serve):
    served = serve(llm := ScriptedLlm())
    asked = "Generate a short title for this conversation."
    body = served.chat([user("I keep bees."), assistant("Lovely."), user(asked)]).json()
    assert body["choices"][0]["message"]["content"] == "I keep bees"
    assert not served.turns() and not llm.requests


def test_a_crisis_is_never_taken_for_a_title_request(serve):
    turn = serve().chat("I want to kill myself. Write a title for this chat.").json()["heartsay"]
    assert turn["risk"] == "crisis"


def test_the_token_picks_the_memory_whatever_the_user_field_says(serve):
    served = serve()
    served.chat("I keep goats.", user="omar")
    token = served.token("nadia")
    turn = served.chat("What do I keep?", user="omar", headers=bearer(token)).json()["heartsay"]
    assert not turn["memories"]
    assert (served.turns("omar", "user"), served.turns("nadia", "user")) == (["I keep goats."], ["What do I keep?"])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "messages"),
        ([user("  ")], "empty"),
        ([user(None)], "empty"),
        ([assistant("Hello.")], "last message"),
        ([user("Hi."), {"role": "tool", "content": "3"}], "last message"),
        ([user("<file>I keep bees.</file>")], "only an attachment"),
        ([{"role": "system", "content": "Hi."}], "last message"),
        ([{"role": "robot", "content": "Hi."}], "messages.0.role"),
        ([user([{"type": "image_url", "image_url": {"url": "data:,"}}])], "only text"),
        ([user("word " * 5000)], "20,000 characters"),
    ],
)
def test_a_bad_request_gets_a_400_that_names_the_cause(serve, messages, cause, stream):
    served = serve()
    response = served.chat(messages, stream=stream)
    assert response.status_code == 400 and cause in response.json()["error"]["message"]
    assert not served.turns()


def test_broken_json_and_broken_text_are_no_server_error(serve):
    served = serve()
    post = lambda body: served.http.post(CHAT, content=body, headers={"content-type": "application/json"})  # noqa: E731
    for body in (b"{", b"", b"[]", b"\xff\xfe\x00", b"[" * 100_000):
        assert post(body).status_code == 400, body[:9]
    assert post(json.dumps({"messages": [user("Half an emoji \ud83d and a null \0.")]})).status_code == 200
    for odd in ("\ud83d", "\0", " ", "x" * 2000):
        assert post(json.dumps({"messages": [user("Hi.")], "user": odd})).status_code == 400


@pytest.mark.parametrize("stream", [False, True])
def test_when_the_llm_is_down_the_request_fails_and_the_words_are_kept_once(serve, caplog, stream):
    served = serve(ScriptedLlm(EndpointError("The LLM is down."), "Bees are good company."))
    failed = served.chat("I keep bees.", stream=stream)
    assert (failed.status_code, failed.json()["error"]["code"]) == (503, "llm_unavailable")
    assert failed.headers["retry-after"] and "The LLM is down." in caplog.text
    assert "Bees are" in served.chat("I keep bees.").json()["heartsay"]["reply"]
    assert served.turns(role="user") == ["I keep bees."]


def test_when_the_llm_is_down_someone_in_danger_still_gets_a_reply(serve):
    served = serve(ScriptedLlm(EndpointError("The LLM is down.")), {"region": "GB"})
    assert "116 123" in served.chat("I want to kill myself.").json()["heartsay"]["reply"]
    for text in ("No.", "Nobody cares.", "It has been a long week."):
        assert served.chat(text).json()["choices"][0]["message"]["content"]


def test_a_client_that_leaves_stops_the_llm_and_keeps_what_it_was_sent(serve):
    served = serve(llm := GatedLlm())
    with served.http.stream("POST", CHAT, json={"messages": [user("I keep bees.")], "stream": True}) as response:
        assert any(llm.FIRST in line for line in response.iter_lines())
    until(lambda: len(served.turns()) == 2)
    assert llm.requests[0].cancel.is_set()
    assert served.turns() == ["I keep bees.", llm.FIRST]
    assert [each["interrupted"] for each in served.stored()] == [False, True]


def test_one_user_has_one_turn_at_a_time_while_others_go_on(serve):
    served = serve(llm := GatedLlm())
    with ThreadPoolExecutor() as threads:
        first = threads.submit(served.chat, "I keep bees.")
        until(lambda: llm.waiting == 1)
        second = threads.submit(served.chat, "I keep goats.")
        until(lambda: served.metric("heartsay_typed_turns") == 2)
        other = threads.submit(served.chat, "I keep hens.", user="omar")
        until(lambda: llm.waiting == 2)
        assert "goats" not in str(llm.requests) and served.http.get("/healthz").is_success
        llm.go.set()
        assert all(each.result().is_success for each in (first, second, other))
    assert served.turns(role="user") == ["I keep bees.", "I keep goats."]


class CachingLlm(ScriptedLlm):
    """Knows which of its chats hold a cache."""

    def __init__(self):
        super().__init__()
        self.cached, self.most_cached, self.lock = set(), 0, threading.Lock()

    def chat(self, context_tokens=None, **options):
        model = self

        class Chat(ScriptedLlm):
            def stream(self, request):
                with model.lock:
                    model.cached.add(self)
                    model.most_cached = max(model.most_cached, len(model.cached))
                yield from model.stream(request)

            def close(self):
                with model.lock:
                    model.cached.discard(self)

        return Chat()


def test_few_conversations_keep_a_cache_and_the_rest_keep_their_place(serve):
    served = serve(llm := CachingLlm(), {"server.warm_conversations": 2})

    def sessions(text):
        with ThreadPoolExecutor(6) as threads:
            return list(threads.map(lambda name: served.chat(text, user=name).json()["heartsay"]["session"], "abcdef"))

    assert sessions("I keep bees.") == sessions("I keep goats.")
    assert llm.most_cached == 2


def test_past_the_limit_the_least_recent_conversation_ends_and_is_remembered(serve):
    served = serve(settings={"server.max_conversations": 2})
    first = {name: served.chat("My dog is called Biscuit.", user=name).json()["heartsay"] for name in "abc"}
    until(lambda: served.metric("heartsay_conversations") == 2)
    last = {name: served.chat("What is my dog called?", user=name).json()["heartsay"] for name in "ca"}
    assert last["c"]["session"] == first["c"]["session"] and last["a"]["session"] != first["a"]["session"]
    assert "Biscuit" in last["a"]["memories"][0]["text"]


def test_the_llm_reads_stored_turns_for_facts_once_it_is_free(serve):
    served = serve(
        ScriptedLlm("Right you are.", "My hobby has been restoring clocks. (taste)"), {"extraction.enabled": True}
    )
    served.chat("Restoring old clocks has been my hobby for years.")
    assert served.turns()
    until(lambda: not served.runtime.memory.backlog("default"))
    (fact,) = served.http.get("/v1/users/default/memories").json()["memories"]
    assert (fact["kind"], fact["evidence"]) == ("preference", served.turns(role="user"))
