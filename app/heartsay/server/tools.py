"""A client's tools, as chat completions and Realtime both describe them."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from heartsay.llm import Tool, ToolOffer
from heartsay.server.errors import Refusal

# OpenAI's own limit.
MAX_TOOLS = 128

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,128}$", examples=["set_timer"])]
Mode = Literal["auto", "none", "required"]


class Named(BaseModel):
    """The function that must be called."""

    name: Name


class Function(Named):
    """A function of the client's, which it runs when a reply calls for it."""

    description: str | None = None
    parameters: dict[str, Any] | None = Field(default=None, description="A JSON schema of the arguments.")


def offer_of(functions: Sequence[Function], choice: Mode | Named | None, parallel: bool | None) -> ToolOffer | None:
    """What the LLM may choose among, if anything. Raises a `Refusal` if `choice` needs a tool that is not there."""
    if isinstance(choice, Named):
        functions, parallel = [each for each in functions if each.name == choice.name][:1], False
    required = choice not in (None, "auto", "none")
    if required and not functions:
        message = "tool_choice needs a tool that is not in tools: add it."
        raise Refusal(400, "invalid_input", message, param="tool_choice")
    tools = tuple(Tool(each.name, each.description or "", each.parameters or {}) for each in functions)
    return ToolOffer(tools, required, parallel is not False) if tools and choice != "none" else None


def new_id(kind: str) -> str:
    """An id in OpenAI's form, such as that of a call."""
    return f"{kind}_{secrets.token_hex(12)}"
