"""What a conversation sees of the MCP servers. It imports no SDK."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from heartsay.llm import Tool, ToolCall


@dataclass(frozen=True)
class ServedTool:
    """A tool as its server lists it."""

    tool: Tool
    read_only: bool
    """Whether its server says that it changes nothing."""


@dataclass(frozen=True)
class Output:
    """What a tool gave, or why it failed."""

    text: str
    failed: bool = False


class Toolbox(Protocol):
    """The tools that one person may use."""

    def tools(self) -> Mapping[str, ServedTool]:
        """By name, those that are known to be there. It never waits for a server."""

    def run(self, call: ToolCall) -> Future[Output | None]:
        """Start a call. It gives None if the server does not answer in time, though the tool may have run."""
