"""The file that names the MCP servers, in the form that most assistants take."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, HttpUrl, ValidationError, model_validator

from heartsay.config import Section
from heartsay.errors import ConfigError

EVERY_USER = "*"


class ServerEntry(Section):
    """docs/personas.md explains each key."""

    type: str = ""
    """Other assistants need it. Here `command` or `url` decides."""
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    url: HttpUrl | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    tools: list[str] | None = None
    users: list[str] | None = None
    guests: bool = False

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url) or self.type == "sse":
            raise ValueError("give either a command, or the url of a streamable HTTP server")
        return self

    def serves(self, user: str | None, usual_user: str) -> bool:
        """A tool may reach one person's things, so by default nobody else has it. A guest is None."""
        users = [usual_user] if self.users is None else self.users
        return self.guests if user is None else user in users or EVERY_USER in users


class _File(BaseModel):
    servers: dict[str, ServerEntry] = Field(alias="mcpServers")


def read_servers(file: Path) -> dict[str, ServerEntry]:
    """Raises `ConfigError`, which names the key and never its value, as that may be a secret."""
    try:
        return _File.model_validate_json(file.read_text("utf-8-sig")).servers
    except ValidationError as error:
        first = error.errors()[0]
        raise ConfigError(f"Bad {'.'.join(map(str, first['loc'])) or 'JSON'} in {file}: {first['msg']}.") from None
    except OSError as error:
        raise ConfigError(f"The mcp.servers file {file} cannot be read ({error.strerror}): check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"The mcp.servers file {file} is not UTF-8 text: save it as UTF-8.") from None
