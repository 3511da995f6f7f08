"""Tools that the LLM may call, and the one form in which every model's calls are read."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

# SmolLM2 and SmolLM3 were both trained to put a call between these.
CALL_TAGS = OPEN, CLOSE = "<tool_call>", "</tool_call>"


@dataclass(frozen=True)
class Tool:
    """A function of the calling program's. Heartsay never runs one."""

    name: str
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """A JSON schema of the arguments."""

    def to_json(self) -> dict[str, Any]:
        parameters = dict(self.parameters) or {"type": "object", "properties": {}}
        return {"name": self.name, "description": self.description, "parameters": parameters}

    def outline(self) -> str:
        """The tool, with a line for each argument. Shown the whole schema, a small model copies it into its call."""
        properties = self.parameters.get("properties")
        lines = [f"{self.name}: {self.description}"]
        for key, schema in properties.items() if isinstance(properties, dict) else ():
            lines.append(f"- {key}{' (required)' * (key in self._required)}: {json.dumps(schema)}")
        return "\n".join(lines).encode(errors="replace").decode()

    def takes(self, arguments: object) -> bool:
        """Whether they are an object with every required key. The rest of the schema is the program's to check."""
        return isinstance(arguments, dict) and all(key in arguments for key in self._required)

    @property
    def _required(self) -> list[str]:
        required = self.parameters.get("required")
        return [*map(str, required)] if isinstance(required, list) else []


@dataclass(frozen=True)
class ToolCall:
    """A call that the LLM asks for."""

    name: str
    arguments: str
    """A JSON object."""


@dataclass(frozen=True)
class ToolOffer:
    """The tools to choose among, and whether one must be called, and more than one may be."""

    tools: tuple[Tool, ...]
    required: bool = False
    parallel: bool = True

    @property
    def only(self) -> str | None:
        """The name of the tool that must be called, if there is no choice."""
        return self.tools[0].name if self.required and len(self.tools) == 1 else None

    @property
    def start(self) -> str:
        """As much of the answer as is already decided."""
        if self.only:
            return f'{OPEN}\n{{"name": "{self.only}", "arguments":'
        return f'{OPEN}\n{{"name":' if self.required else ""

    def calls_in(self, answer: Iterable[str]) -> list[ToolCall]:
        """The valid calls that an answer starts with, each once. It is read no further than they go."""
        text = ""
        for piece in answer:
            text += piece
            latest = text.rpartition(CLOSE)[2].lstrip()
            if not OPEN.startswith(latest[: len(OPEN)]):
                break
        calls: list[ToolCall] = []
        for written in text.split(OPEN)[1:] if text.lstrip().startswith(OPEN) else ():
            with suppress(ValueError, RecursionError):
                found, _ = json.JSONDecoder().raw_decode(written.lstrip())
                # SmolLM2 puts its calls in a list.
                calls += filter(None, map(self._valid, found if isinstance(found, list) else [found]))
        return [*dict.fromkeys(calls)][: None if self.parallel else 1]

    def _valid(self, call: object) -> ToolCall | None:
        if not isinstance(call, dict):
            return None
        arguments = call.get("arguments", {})
        tool = next((each for each in self.tools if each.name == call.get("name") and each.takes(arguments)), None)
        return ToolCall(tool.name, json.dumps(arguments, allow_nan=False)) if tool else None


def written_call(name: str, arguments: str) -> str:
    """A call as `ToolOffer.calls_in` reads it, or nothing if its arguments are not JSON."""
    try:
        call = json.dumps({"name": name, "arguments": json.loads(arguments or "{}")})
    except ValueError:
        return ""
    return OPEN + call.replace("<", "\\u003c") + CLOSE
