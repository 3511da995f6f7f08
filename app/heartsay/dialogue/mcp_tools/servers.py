"""Connections to the configured MCP servers, through the official SDK, on an event loop of their own."""

import asyncio
import json
import logging
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass

import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, REQUEST_TIMEOUT, TextContent

from heartsay.dialogue.mcp_tools.file import ServerEntry
from heartsay.dialogue.mcp_tools.toolbox import Output, ServedTool, Toolbox
from heartsay.llm import Tool, ToolCall

logger = logging.getLogger(__name__)

# A server that a package manager starts may first have to be installed.
CONNECT_SECONDS = 60.0
# A server that has never answered is tried again this often, while there are turns that could use it.
RETRY_SECONDS = 30.0


class _Link:
    """One server. A connection that fails is opened again for the next call. Its methods run on the portal's loop."""

    def __init__(self, name: str, entry: ServerEntry, timeout: float) -> None:
        self.name, self.entry, self._timeout = name, entry, timeout
        self.tools: dict[str, ServedTool] = {}
        self.tried_at = -RETRY_SECONDS
        self._held: tuple[asyncio.Task[None], asyncio.Future[Client | None]] | None = None

    async def connected(self) -> Client | None:
        if not self._held or self._held[0].done():
            self.tried_at, opened = time.monotonic(), asyncio.get_running_loop().create_future()
            self._held = asyncio.create_task(self._hold(opened)), opened
        return await asyncio.shield(self._held[1])

    async def run(self, call: ToolCall) -> Output | None:
        """A call is never sent twice, as the first may have taken effect."""
        try:
            async with asyncio.timeout(self._timeout):
                if not (client := await self.connected()):
                    return None
                result = await client.call_tool(call.name, json.loads(call.arguments))
        except Exception as error:  # the transports have no common error type
            # The message may quote the arguments, so only the type is logged.
            logger.warning("The tool %s of MCP server %s failed with %s.", call.name, self.name, type(error).__name__)
            if isinstance(error, MCPError) and error.code not in (CONNECTION_CLOSED, REQUEST_TIMEOUT):
                return Output(error.message, failed=True)
            if not isinstance(error, TimeoutError):
                await self.close()
            return None
        text = "\n".join(each.text for each in result.content if isinstance(each, TextContent))
        return Output(text or json.dumps(result.structured_content), result.is_error)

    async def close(self) -> None:
        if held := self._held:
            self._held = None
            held[0].cancel()
            await asyncio.wait([held[0]])

    async def _hold(self, opened: asyncio.Future[Client | None]) -> None:
        """The SDK's client must be closed by the task that opened it."""
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as limit, AsyncExitStack() as stack:
                client = await stack.enter_async_context(await self._client(stack))
                self.tools = await self._listed(client)
                limit.reschedule(None)
                opened.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            logger.warning("MCP server %s is not connected (%s): check it.", self.name, type(error).__name__)
        finally:
            if not opened.done():
                opened.set_result(None)

    async def _client(self, stack: AsyncExitStack) -> Client:
        entry = self.entry
        if entry.command:
            return Client(StdioServerParameters(command=entry.command, args=entry.args, env=entry.env))
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=entry.headers, timeout=None))
        return Client(streamable_http_client(str(entry.url), http_client=http))

    async def _listed(self, client: Client) -> dict[str, ServedTool]:
        listed = (page := await client.list_tools()).tools
        while page.next_cursor:
            listed = listed + (page := await client.list_tools(cursor=page.next_cursor)).tools
        wanted = self.entry.tools
        if missing := {*(wanted or ())} - {each.name for each in listed}:
            logger.warning("MCP server %s has no tool %s: check its tools.", self.name, ", ".join(sorted(missing)))
        return {
            each.name: ServedTool(
                Tool(each.name, each.description or "", each.input_schema),
                read_only=bool(each.annotations and each.annotations.read_only_hint),
            )
            for each in listed
            if wanted is None or each.name in wanted
        }


async def _gone(call: ToolCall) -> Output | None:
    return Output("The server no longer has this tool.", failed=True)


@dataclass(frozen=True)
class _Toolbox:
    """Of two tools with one name, it has that of the server which comes first."""

    links: list[_Link]
    portal: BlockingPortal

    def tools(self) -> Mapping[str, ServedTool]:
        for link in self.links:
            if not link.tools and time.monotonic() - link.tried_at >= RETRY_SECONDS:
                self.portal.start_task_soon(link.connected)
        return {name: tool for link in reversed(self.links) for name, tool in link.tools.items()}

    def run(self, call: ToolCall) -> Future[Output | None]:
        link = next((each for each in self.links if call.name in each.tools), None)
        return self.portal.start_task_soon(link.run if link else _gone, call)


class ToolServers:
    """Every call of a process shares one connection to each server. Safe to share between threads."""

    def __init__(self, entries: Mapping[str, ServerEntry], usual_user: str, timeout: float) -> None:
        self._links = [_Link(name, entry, timeout) for name, entry in entries.items()]
        self._usual_user, self._stack = usual_user, ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal(name="heartsay-mcp"))

    def connect(self) -> None:
        """Wait until each server has listed its tools, or has failed, which is logged."""
        for connecting in [self._portal.start_task_soon(link.connected) for link in self._links]:
            connecting.result()

    def toolbox(self, user: str | None) -> Toolbox | None:
        """The tools of a user, or with None of a guest, if they have any."""
        links = [each for each in self._links if each.entry.serves(user, self._usual_user)]
        return _Toolbox(links, self._portal) if links else None

    def close(self) -> None:
        """Disconnect, which ends the servers that were started."""
        with self._stack:
            for link in self._links:
                self._portal.call(link.close)
