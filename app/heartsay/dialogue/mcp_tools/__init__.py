"""The tools of configured MCP servers, in a call. `servers` imports the SDK, so it is loaded only when needed."""

from heartsay.dialogue.mcp_tools.toolbox import Toolbox
from heartsay.dialogue.mcp_tools.use import ToolUse

__all__ = ["ToolUse", "Toolbox"]
