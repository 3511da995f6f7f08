"""What /docs shows: each route with a command that runs it, the turn object, and the voice socket's messages."""

import json
import shlex
from collections.abc import Mapping
from datetime import date
from itertools import groupby
from typing import Any

from pydantic import Field
from pydantic.json_schema import models_json_schema

from heartsay.server import voice_protocol
from heartsay.server.routes.past_models import Reasons

Schema = Mapping[str, Any]

# What stands for a part of a path in a command, where that is not the part's name in capitals.
_IN_PATH = {"user_id": "$NAME", "model": "heartsay", "number": "0"}
_FROM_CLIENT = (
    voice_protocol.Start,
    voice_protocol.Typed,
    voice_protocol.Resume,
    voice_protocol.Muted,
    voice_protocol.Pushed,
    voice_protocol.Chosen,
    voice_protocol.Command,
)
_FROM_SERVER = {
    "ready": "The call has begun. It has `user`, `memory`, `voice_emotion`, the rates, `voices` and `idle_seconds`.",
    "state": "`state` is `listening`, `hearing`, `thinking` or `speaking`.",
    "transcript": "`text` is the whole turn so far, and `final` says if it has ended. A typed turn's has its `id`.",
    "repeated": "The typed turn with this `id` had already arrived, and is not answered again.",
    "reply": "`text` is the next clause, ahead of its audio. In an exercise it has `seconds` and a `cue`.",
    "clear": "The reply was cut: drop any audio not yet played.",
    "turn": "`turn` is the turn object, `id` names it, and `stored` says whether memory keeps it.",
    "crisis": "Show this `text`, and link its `numbers`.",
    "voice": "The choice of voice was taken.",
    "renewed": "Memory, consent or settings changed, so a new conversation has begun.",
    "forgotten": "What the person asked to forget has gone: drop any copy of the conversation.",
    "error": "A message was refused, with a `code` and a `message`. The call goes on.",
    "end": "The call is over, with a `code` and a `message`.",
}


class Turn(Reasons):
    """One finished turn. It is the `heartsay` key of a chat completion, and the `turn` of the socket's message."""

    transcript: str = Field(description="What the person said.")
    reply: str = Field(description="What was said back, or the part that was heard.")
    session: str = Field(description="The id of its visit.")
    timing_ms: dict[str, int | None] = Field(description="The waits `first_audio` and `first_llm_audio`.")
    interrupted: bool
    guard: dict[str, Any] = Field(description="The guard's `objections`, and whether the reply was `replaced`.")
    error: str | None = Field(description="Why the LLM gave no answer.")
    reply_id: str | None = Field(description="By which the reply can be marked. Null if it is not stored.")
    passages: list[dict[str, str]] = Field(description="The `source` and `text` of the persona's passages for it.")


def reference(api: Schema, base: str) -> dict[str, Any]:
    """The template's values, for the server whose OpenAPI description is `api` and whose address is `base`."""
    _, own = models_json_schema([(each, "validation") for each in (Turn, *_FROM_CLIENT)])
    schemas = own["$defs"] | api["components"]["schemas"]
    routes = [
        {"path": path, "method": method, "example": _command(method, path, operation, schemas), **operation}
        for path, operations in api["paths"].items()
        for method, operation in operations.items()
    ]
    tags = [*dict.fromkeys(route["tags"][0] for route in routes)]
    routes.sort(key=lambda route: tags.index(route["tags"][0]))
    from_client = [schemas.pop(each.__name__) for each in _FROM_CLIENT]
    return {
        "info": api["info"],
        "base": base,
        "groups": [(tag, [*its]) for tag, its in groupby(routes, lambda route: route["tags"][0])],
        "from_client": from_client,
        "from_server": _FROM_SERVER,
        "schemas": schemas,
        "objects": {name: schemas[name] for name in sorted(schemas) if name != Turn.__name__},
    }


def _command(method: str, path: str, operation: Schema, schemas: Schema) -> str:
    names = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "path"]
    address = path.format_map({name: _IN_PATH.get(name, f"${name.upper()}") for name in names})
    lines = [f'curl {f"-X {method.upper()} " * (method != "get")}"$BASE{address}"']
    lines += ['-H "Authorization: Bearer $TOKEN"'] * ("security" in operation)
    for media, content in operation.get("requestBody", {}).get("content", {}).items():
        if media == "application/json":
            body = json.dumps(_example(content["schema"], schemas))
            lines += [f'-H "Content-Type: {media}"', f"-d {shlex.quote(body)}"]
        else:
            lines.append("-F file=@speech.wav" if media == "multipart/form-data" else "--data-binary @export.jsonl")
    answers = operation["responses"].get("200", {}).get("content", {})
    lines += [f"-o speech.{'mp3' if 'audio/mpeg' in answers else 'wav'}"] * ("audio/wav" in answers)
    return " \\\n  ".join(lines)


def _example(schema: Schema, schemas: Schema) -> object:
    """The schema's own example, or one made of its required fields and those that have examples."""
    if "examples" in schema:
        return schema["examples"][0]
    if "$ref" in schema:
        return _example(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    if "anyOf" in schema:
        return _example(schema["anyOf"][0], schemas)
    if "properties" in schema:
        shown = (
            each
            for each in schema["properties"].items()
            if each[0] in schema.get("required", ()) or "examples" in each[1]
        )
        return {name: _example(each, schemas) for name, each in shown}
    if "items" in schema:
        return [_example(schema["items"], schemas)]
    if "enum" in schema or "const" in schema:
        return schema.get("const") or schema["enum"][0]
    later = date(date.today().year + 1, 1, 1).isoformat()  # noqa: DTZ011
    plain = {"date": later, "date-time": f"{later}T09:00:00Z", "string": "Hello.", "boolean": True}
    return plain.get(schema.get("format") or schema.get("type", ""), schema.get("minimum", 1))
