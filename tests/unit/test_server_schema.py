"""Requests made from the server's own OpenAPI description, valid and not."""

import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from server_fakes import GIVE_UP_SECONDS
from server_fakes import serve as serve
from voice_fakes import silence, wav

EXAMPLES = 20
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def test_no_request_gets_a_500_or_an_answer_outside_the_schema(serve):
    served = serve(settings={"server.requests_per_minute": 1_000_000})
    served.chat("My sister is called Wren.")
    schema = schemathesis.openapi.from_dict(served.http.get("/openapi.json").json())
    operations = [each.ok() for each in schema.get_all_operations()]
    answered = set()
    for operation in operations:
        for mode in schemathesis.GenerationMode:
            # Any bytes are a file, and any text names a time zone or falls back to the server's.
            anything_goes = operation.path.endswith(("/import", ".ics"))
            if mode.is_negative and (anything_goes or not (operation.query or operation.body)):
                continue

            @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def check(case):
                # Half go to what exists, or few would get past the first check.
                if case.meta.generation.mode.is_positive and len(case.formatted_path + str(case.body)) % 2:
                    aim(case, served)
                # This LLM calls no tool, which is a 503 when one is required.
                if isinstance(case.body, dict) and case.body.get("tools") and case.body.get("tool_choice"):
                    case.body["tool_choice"] = "auto"
                response = case.call(base_url=served.url, timeout=GIVE_UP_SECONDS)
                case.validate_response(response, checks=CHECKS)
                if response.status_code < 300:
                    answered.add(case.operation.label)

            check()
    assert answered == {each.label for each in operations} and len(operations) >= 18


def aim_at_reminder(case, served):
    served.http.patch("/v1/users/default/consent", json={"memory": True})
    new = {"text": "Ring the ward", "due": "2030-01-01T09:00:00Z"}
    if "reminder_id" in case.path_parameters:
        case.path_parameters["reminder_id"] = served.http.post("/v1/users/default/reminders", json=new).json()["id"]
    if isinstance(case.body, dict):
        case.body |= new


def aim(case, served):
    if "/reminders" in case.path:
        aim_at_reminder(case, served)
    real = {"user_id": "default", "model": "heartsay"}
    if "memory_id" in case.path_parameters:
        real["memory_id"] = served.runtime.memory.add_fact("default", "I keep bees.")[0].id
    if {"visit_id", "turn_id"} & case.path_parameters.keys():
        real["visit_id"] = session = served.runtime.memory.new_session("default")
        for role in ("user", "assistant"):
            real["turn_id"] = served.runtime.memory.add_turn("default", session=session, role=role, text="Hi.").id
    if case.path.endswith("/import"):
        case.body = b'{"id": "a", "session": "s", "time": "2025-03-11T09:30:00Z", "role": "user", "text": "Hello."}'
        served.http.patch("/v1/users/default/consent", json={"memory": True})
    if "/settings" in case.path and isinstance(case.body, dict):
        case.body = {name: it for name, it in case.body.items() if name not in ("voice", "region", "timezone")}
    case.path_parameters = {name: real.get(name, value) for name, value in case.path_parameters.items()}
    if case.path.endswith("/transcriptions"):
        case.body |= {"file": wav(silence(0.1)), "language": "en"}
    if case.path.endswith("/speech"):
        case.body["input"] = "Hello."
    if isinstance(case.body, dict) and "messages" in case.body:
        case.body["model"], case.body["messages"][-1]["role"] = "heartsay", "user"
        case.body["messages"][-1]["content"] = case.body["messages"][-1].get("content") or "Hello."
