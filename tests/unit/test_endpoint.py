import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from threading import Barrier, Event

import httpx
import pytest

from heartsay.config import LlmSettings
from heartsay.errors import EndpointError
from heartsay.llm import Message, Request, Tool, ToolCall, ToolOffer
from heartsay.llm.endpoint import MAX_REQUESTS, EndpointModel
from heartsay.llm.reasoning import ANSWERS_TO_TRUST_AGAIN

HELLO = [Message("user", "Hello.")]


class Waits(Event):
    """A request's cancel event, which notes each wait and does not sleep."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)
        return self.is_set()


class Server:
    """A model whose server answers each body with `serve`, and the bodies that it was sent."""

    def __init__(self, serve, url="http://llm.test/v1", **settings):
        def handler(request):
            self.last = request
            self.bodies.append(body := json.loads(request.content or "{}"))
            answer = serve(body)
            if isinstance(answer, Exception):
                raise answer
            return answer

        self.bodies = []
        self.model = EndpointModel(LlmSettings(base_url=url, model="small", **settings), httpx.MockTransport(handler))

    def stream(self, messages=HELLO, cancel=None):
        return self.model.chat().stream(Request(messages, 350, cancel or Waits()))

    def ask(self, messages=HELLO, cancel=None):
        return "".join(self.stream(messages, cancel))


def in_turn(*answers, **settings):
    left = iter(answers)
    return Server(lambda _: next(left), **settings)


def event(delta, finish=None):
    delta = {"content": delta} if isinstance(delta, str) else delta
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish}]})}\n\n".encode()


def says(*deltas, finish="stop"):
    ending = [event({}, finish), b'data: {"choices": []}\n\n', b"data: [DONE]\n\n"]
    return httpx.Response(200, content=iter([b": ping\n\n", *map(event, deltas), *ending]))


def refuses(message, status=400, **more):
    return httpx.Response(status, json={"error": {"message": message, **more}})


def busy(after=None, status=429):
    return httpx.Response(status, headers={} if after is None else {"Retry-After": after})


@pytest.mark.parametrize("url", ["http://llm.test", "http://llm.test/v1/", "http://llm.test/v1/chat/completions"])
def test_the_request_is_openais(url):
    server = in_turn(says({"role": "assistant"}, {"reasoning_content": "Hmm."}, "Hi ", "you."), url=url, api_key="key")
    chat = server.model.chat(512, common=HELLO)
    assert "".join(chat.stream(Request(HELLO, 10, temperature=0))) == "Hi you."
    assert (server.last.url.path, server.last.headers["Authorization"]) == ("/v1/chat/completions", "Bearer key")
    [body] = server.bodies
    assert (body["messages"], body["temperature"]) == ([{"role": "user", "content": "Hello."}], 0)
    assert "seed" not in body


def test_a_server_that_does_not_stream_is_read_too():
    assert in_turn(httpx.Response(200, json={"choices": [{"message": {"content": "Hi."}}]})).ask() == "Hi."


def test_a_password_in_the_address_is_sent_and_not_logged(caplog):
    server = in_turn(says("Hi."), url="http://me:secret@llm.test/v1")
    with caplog.at_level(logging.DEBUG):
        server.ask()
    assert server.last.headers["Authorization"] == "Basic bWU6c2VjcmV0"
    assert "llm.test" in caplog.text and "secret" not in caplog.text


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (refuses("Incorrect API key: secret", 401), "llm.api_key"),
        (httpx.Response(404), "llm.model"),
        (refuses("Cannot read 'my secret'"), "HTTP 400"),
        (httpx.Response(500), "HTTP 500"),
        (httpx.Response(200, text="<html>"), "OpenAI's format"),
        (httpx.Response(200, text="data: null"), "OpenAI's format"),
        (httpx.Response(200, text='data: {"error": "secret"}'), "reported an error"),
        (httpx.ConnectError("refused"), r"cannot be reached \(refused"),
        (httpx.LocalProtocolError("Illegal header value b'Bearer secret'"), "cannot be reached"),
        (httpx.ReadTimeout("slow"), "timed out"),
    ],
)
def test_failures_name_the_cause_and_no_secret(answer, message):
    with pytest.raises(EndpointError, match=message) as raised:
        Server(lambda _: answer, "http://me:secret@llm.test/v1?key=secret").ask()
    assert "secret" not in str(raised.value)


def test_the_check_fails_on_a_wrong_key_but_not_on_a_missing_model_list():
    in_turn(httpx.Response(404)).model.check()
    with pytest.raises(EndpointError, match=r"llm\.api_key"):
        in_turn(httpx.Response(401)).model.check()


def openai(efforts, streams=True):
    """A reasoning model, which names one fault at a time."""

    def serve(body):
        if "chat_template_kwargs" in body:
            return refuses("Unknown parameter: 'chat_template_kwargs'.")
        if "max_tokens" in body:
            return refuses("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return refuses("Unsupported value: 'temperature' does not support 0.3 with this model.")
        if "reasoning_effort" in body and not efforts:
            return refuses("Unsupported parameter: 'reasoning_effort' is not supported with this model.")
        if (effort := body.get("reasoning_effort")) and effort not in efforts:
            return refuses(f"'reasoning_effort' does not support '{effort}'. Supported values are: {efforts}.")
        if body.get("stream") and not streams:
            return refuses("Your organization must be verified to stream this model.", param="stream")
        return says("Hi.") if streams else httpx.Response(200, json={"choices": [{"message": {"content": "Hi."}}]})

    return serve


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("efforts", [["none", "low"], ["minimal", "low", "high"], ["low", "high"], []])
def test_a_reasoning_model_is_asked_its_way_at_its_least_effort_and_that_is_remembered(efforts, streams):
    server = Server(openai(efforts, streams), seed=7)
    assert server.ask() == "Hi."
    server.bodies.clear()
    assert server.ask() == "Hi."
    [body] = server.bodies
    assert (body.get("reasoning_effort"), body["seed"]) == (next(iter(efforts), None), 7)
    assert body["max_completion_tokens"] > 350


@pytest.mark.parametrize(
    "switch", [("reasoning_effort", "none"), ("chat_template_kwargs", {"enable_thinking": False})], ids=str
)
def test_thinking_is_switched_off(switch):
    server = Server(lambda body: says("Hi.") if switch in body.items() else says({"reasoning": "Hm"}, finish="length"))
    assert (server.ask(), len(server.bodies)) == ("Hi.", 1)


@pytest.mark.parametrize(
    "refusal",
    [
        lambda body, unknown: httpx.Response(400),
        lambda body, unknown: refuses(f"Extra inputs are not permitted: {unknown}", 422),
        lambda body, unknown: refuses(f"Unsupported param: {unknown[0]}", 500),
        lambda body, unknown: refuses("Invalid request", input=body),
    ],
)
def test_a_strict_server_loses_only_the_fields_that_it_does_not_know(refusal):
    known = {"model", "messages", "max_tokens", "temperature", "stream"}
    server = Server(lambda body: refusal(body, unknown) if (unknown := sorted(set(body) - known)) else says("Hi."))
    assert server.ask() == "Hi."
    server.bodies.clear()
    assert server.ask() == "Hi."
    assert [set(body) for body in server.bodies] == [known]


def test_a_passing_fault_does_not_switch_streaming_off():
    server = in_turn(refuses("The stream closed.", 500), says("Hi."))
    with pytest.raises(EndpointError, match="HTTP 500"):
        server.ask()
    assert (server.ask(), server.bodies[-1]["stream"]) == ("Hi.", True)


def test_nothing_is_learned_from_changes_that_did_not_help():
    server = in_turn(refuses("No such model."), refuses("No such model."), says("Hi."))
    with pytest.raises(EndpointError, match="HTTP 400"):
        server.ask()
    assert server.ask() == "Hi."
    assert server.bodies[-1] == server.bodies[0]


@pytest.mark.parametrize(
    ("deltas", "finish", "cause"),
    [
        ([{"reasoning": "secret"}], "length", "budget was spent on reasoning"),
        (["<think>", "secret"], "length", "budget was spent on reasoning"),
        (["secret, with no tag yet"], "length", "probably on reasoning"),
        ([], "length", "probably on reasoning"),
        (["<think>secret"], "stop", "only reasoning"),
        (["secret</think>", "\n"], "stop", "only reasoning"),
        ([" ", "\n"], "stop", "wrote nothing"),
        ([], "content_filter", "content filter"),
        (["secret"], "abort", "broke off"),
    ],
)
def test_an_empty_answer_is_an_error_that_names_the_cause_and_earns_no_trust(deltas, finish, cause):
    server = in_turn(says(*deltas, finish=finish), says("Hmm.", "</think>", "Hi."))
    with pytest.raises(EndpointError, match=cause) as raised:
        next(server.stream())
    assert "secret" not in str(raised.value)
    assert server.ask() == "Hi."


def test_held_text_is_dropped_when_the_connection_ends_early():
    with pytest.raises(EndpointError, match="broke off"):
        next(in_turn(httpx.Response(200, content=event("They sound tired."))).stream())


@pytest.mark.parametrize("size", [1, 2, 3, 5, 100])
@pytest.mark.parametrize(
    ("trusted", "output", "answer"),
    [
        (False, "They sound tired.\n</think>\n\nRest now.", "Rest now."),
        (False, "Is <think> a tag? Yes.</think>Rest now.", "Rest now."),
        (False, "<think>They sound tired.</think>\n\nRest now.", "Rest now."),
        (True, "\n<think>They sound tired.</think>\n\nRest now.", "Rest now."),
        (True, "<think>One.</think>Rest <think>Two.</think>now.<think>Three", "Rest now."),
        (True, "1 < 2, <this> I think <", "1 < 2, <this> I think <"),
        (False, "1 < 2, <this> I think <", "1 < 2, <this> I think <"),
    ],
)
def test_reasoning_never_comes_out_however_it_is_split(trusted, output, answer, size):
    pieces = [output[start : start + size] for start in range(0, len(output), size)]
    server = in_turn(*[says("Hi.")] * trusted, says(*pieces))
    if trusted:
        server.ask()
    assert server.ask() == answer


def test_reasoning_among_typed_parts_is_left_out():
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}, {"type": "text", "text": "Hi."}]
    assert in_turn(says({"content": parts})).ask() == "Hi."


def test_only_the_first_answer_of_a_plain_model_is_held():
    server = in_turn(says("Hi ", "you."), says("Hi ", "you", finish="length"))
    assert [list(server.stream()) for _ in range(2)] == [["Hi you."], ["Hi ", "you"]]


@pytest.mark.parametrize("reasoning", ["Hmm.</think>", "<think>Hmm.</think>", {"reasoning": "Hmm."}])
def test_an_answer_streams_as_soon_as_its_reasoning_is_over(reasoning):
    assert list(in_turn(says(reasoning, "Hi ", "you.")).stream()) == ["Hi ", "you."]


def test_a_model_that_wrote_a_lone_tag_is_held_until_it_has_long_stopped():
    plain = [says("Hi ", "you.") for _ in range(ANSWERS_TO_TRUST_AGAIN + 2)]
    server = in_turn(says("Hmm.", "</think>Hi."), plain.pop(), says("Hmm.", "</think>Hi."), *plain)
    assert [server.ask() for _ in range(3)] == ["Hi.", "Hi you.", "Hi."]
    assert [len(list(server.stream())) for _ in plain] == [1] * ANSWERS_TO_TRUST_AGAIN + [2]


OVERFLOWS = [
    "This model's maximum context length is {limit} tokens. However, you requested {total} tokens "
    "({prompt} in the messages, {budget} in the completion).",
    "'max_tokens' or 'max_completion_tokens' is too large: {budget}. This model's maximum context length is {limit} "
    "tokens and your request has {prompt} input tokens",
    "max_tokens={budget} cannot be greater than max_model_len={limit}. Please request fewer output tokens.",
    "The prompt is too long.",
]


def limited(limit, wording=OVERFLOWS[0], characters_per_token=4):
    def serve(body):
        prompt = sum(len(each["content"]) // characters_per_token + 5 for each in body["messages"])
        budget = body["max_tokens"]
        if prompt + budget > limit:
            return refuses(wording.format(limit=limit, prompt=prompt, budget=budget, total=prompt + budget))
        return says("Hi.")

    return Server(serve)


def long_chat(exchanges):
    turns = [Message(role, f"{n} " + "word " * 30) for n in range(exchanges) for role in ("user", "assistant")]
    return [Message("system", "Be kind. " * 50), *turns, *HELLO]


@pytest.mark.parametrize("characters_per_token", [4, 3, 1])
@pytest.mark.parametrize("limit", [1024, 2048])
@pytest.mark.parametrize("wording", OVERFLOWS)
def test_a_long_chat_keeps_its_instructions_its_latest_turns_and_room_to_answer(wording, limit, characters_per_token):
    server = limited(limit, wording, characters_per_token)
    for exchanges in (18, 0, 5, 18):
        messages = long_chat(exchanges)
        assert server.ask(messages) == "Hi."
        system, *turns = [Message(each["role"], each["content"]) for each in server.bodies[-1]["messages"]]
        assert (system, turns, turns[0].role) == (messages[0], messages[-len(turns) :], "user")
        assert server.bodies[-1]["max_tokens"] >= (350 if characters_per_token > 1 else 200)


def test_room_for_reasoning_goes_before_any_history():
    server, messages = limited(2048), long_chat(18)
    assert server.model.chat().fits(messages, 350)
    assert server.ask(messages) == "Hi."
    assert [len(body["messages"]) for body in server.bodies] == [len(messages)] * 2


def test_a_smaller_limit_is_remembered():
    server = limited(1024)
    server.ask(long_chat(18))
    chat = server.model.chat()
    assert chat.fits(long_chat(6), 350) and not chat.fits(long_chat(7), 350)
    server.bodies.clear()
    assert (server.ask(long_chat(18)), len(server.bodies)) == ("Hi.", 1)


def test_llama_cpps_limit_is_read():
    server = in_turn(refuses("the request exceeds the available context size", n_ctx=1024), says("Hi."))
    assert (server.ask(long_chat(18)), server.model.context_tokens) == ("Hi.", 1024)


def test_one_dense_chat_does_not_shorten_the_others():
    server = limited(2048, characters_per_token=1)
    server.ask(long_chat(18))
    assert server.model.chat().fits(long_chat(18), 350)


@pytest.mark.parametrize("wording", OVERFLOWS)
def test_a_message_that_cannot_fit_is_an_error(wording):
    server = limited(1024, wording)
    with pytest.raises(EndpointError, match="too small a context"):
        server.ask([Message("user", "word " * 1000)])
    assert len(server.bodies) < 6


def test_refusals_are_followed_only_so_far():
    server = Server(lambda _: refuses("The prompt is too long."))
    with pytest.raises(EndpointError, match="too small a context"):
        server.ask(long_chat(1000))
    assert len(server.bodies) == MAX_REQUESTS


@pytest.mark.parametrize(
    ("answer", "waits"),
    [
        (busy("1"), [1, 1]),
        (busy("2", 503), [2, 2]),
        (busy(), [0.5, 1]),
        (busy("soon"), [0.5, 1]),
        (busy("-1"), [0, 0]),
        (busy(formatdate(1_000_000_002, usegmt=True)), [2, 2]),
    ],
)
def test_a_busy_server_is_waited_for(answer, waits, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000_000)
    cancel = Waits()
    assert (in_turn(answer, answer, says("Hi.")).ask(cancel=cancel), cancel.seconds) == ("Hi.", waits)


@pytest.mark.parametrize(
    ("answer", "waits"), [(busy("1"), [1, 1]), (busy("4"), [4]), (busy("60"), []), (busy(status=503), [])]
)
def test_waiting_is_bounded(answer, waits):
    server, cancel = Server(lambda _: answer), Waits()
    with pytest.raises(EndpointError, match=f"HTTP {answer.status_code}") as raised:
        server.ask(cancel=cancel)
    assert (cancel.seconds, len(server.bodies)) == (waits, len(waits) + 1)
    assert raised.value.__context__.response is answer  # the studies read it, to wait longer


@pytest.mark.parametrize("answer", [busy("4"), refuses("Unknown parameter: 'temperature'.")])
def test_a_cancelled_request_is_not_sent_again(answer):
    cancel = Event()
    server = Server(lambda _: cancel.set() or answer)
    assert (server.ask(cancel=cancel), len(server.bodies)) == ("", 1)


def test_cancelling_drops_held_text_and_hangs_up():
    cancel = Event()

    def lines():
        yield event("They sound tired.")
        cancel.set()
        yield b": ping\n\n"
        pytest.fail("It read on.")

    response = httpx.Response(200, content=lines())
    assert in_turn(response).ask(cancel=cancel) == ""
    assert response.is_closed


def test_each_chat_counts_its_own_progress_even_while_nothing_comes_out():
    seen = []

    def lines():
        for delta in ({"reasoning": "Hm"}, "<think>", "m.</think>", "Hi."):
            yield event(delta)
            seen.append((chat.passes, other.passes))

    model = in_turn(httpx.Response(200, content=lines())).model
    chat, other = model.chat(), model.chat()
    assert list(chat.stream(Request(HELLO, 10))) == ["Hi."]
    assert seen == [(1, 0), (2, 0), (3, 0), (4, 0)]


def test_threads_that_learn_at_once_each_get_their_own_answer():
    together, strict = Barrier(8, timeout=60), openai(["low"])

    def serve(body):
        together.wait()
        answer = strict(body)
        return says("Hmm.", "</think>", body["messages"][-1]["content"]) if answer.is_success else answer

    server, words = Server(serve), [f"Person {n}." for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda said: server.ask([Message("user", said)]), words)) == words


def chosen(server, **options):
    offer = ToolOffer((Tool("ring"), Tool("note", "Write it down.")), **options)
    return offer.calls_in(server.model.chat().stream(Request(HELLO, 350, tools=offer)))


def test_tools_are_offered_natively_and_their_calls_are_put_together():
    def piece(index, **function):
        return {"tool_calls": [{"index": index, "function": function}]}

    pieces = [piece(0, name="note", arguments='{"a": "</tool'), piece(1, name="ring"), piece(0, arguments='_call>"}')]
    server = in_turn(says("Let me see.", *pieces, finish="tool_calls"), says("<tool_call>{}"), says())
    assert chosen(server, required=True) == [ToolCall("note", '{"a": "</tool_call>"}'), ToolCall("ring", "{}")]
    assert chosen(server) == chosen(server) == []
    assert [each["tool_choice"] for each in server.bodies] == ["required", "auto", "auto"]
    assert [each["function"]["name"] for each in server.bodies[0]["tools"]] == ["ring", "note"]


def test_a_server_that_cannot_stream_tools_still_streams_replies():
    call = {"id": "a", "function": {"name": "ring", "arguments": "{}"}}
    whole = httpx.Response(200, json={"choices": [{"message": {"content": None, "tool_calls": [call]}}]})
    server = in_turn(refuses("Cannot use tools with stream"), whole, says("Hello."))
    assert chosen(server) == [ToolCall("ring", "{}")] and server.ask() == "Hello."
    assert server.bodies[-1]["stream"] and "tools" not in server.bodies[-1]
