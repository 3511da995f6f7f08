"""The `[memory]` section of the configuration."""

import time
from datetime import timedelta, timezone, tzinfo
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationInfo, field_validator
from tzlocal import get_localzone

IN_PROCESS = ":memory:"
"""The `qdrant_url` of qdrant-client's local mode."""
SCHEMES = {
    "neo4j_url": ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc"),
    "qdrant_url": ("http", "https"),
}


class MemorySettings(BaseModel):
    """Where memory is kept, how it reads times, and how it weighs meaning against feeling."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    timezone: str = Field(default="local", description='An IANA name such as "Asia/Tokyo", or "local".')
    alpha: float = Field(default=0.7, ge=0, le=1, description="α of Eq. 1 when the turn is about feelings.")
    factual_alpha: float = Field(default=0.98, ge=0, le=1, description="α of Eq. 1 for a factual question.")
    max_import_mb: float = Field(default=100, gt=0, description="The largest file that import reads.")
    neo4j_url: str | None = Field(default=None, description="Keep the record in this Neo4j, not in SQLite.")
    neo4j_user: str = Field(default="neo4j", min_length=1)
    neo4j_password: SecretStr | None = None
    neo4j_database: str = Field(default="neo4j", min_length=1)
    qdrant_url: str | None = Field(default=None, description="Keep the index in this Qdrant, not in Qdrant Edge.")
    qdrant_api_key: SecretStr | None = None
    namespace: str = Field(
        default="heartsay", pattern="^[A-Za-z0-9_]{1,64}$", description="Keeps installations on one server apart."
    )
    server_timeout_seconds: float = Field(default=5, gt=0, le=3600, description="The wait for a server's answer.")

    @field_validator(*SCHEMES)
    @classmethod
    def _server_address(cls, url: str | None, info: ValidationInfo) -> str | None:
        if not (url := (url or "").strip()):
            return None
        if (info.field_name, url) == ("qdrant_url", IN_PROCESS):
            return url
        schemes, parts = SCHEMES[str(info.field_name)], urlsplit(url)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0 or parts.query:
            raise ValueError(f"give an address like {schemes[0]}://host:port")
        if "@" in parts.netloc:  # messages name the server by its address
            raise ValueError("leave the login out of the address, as it has settings of its own")
        return url

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name != "local":
            try:
                ZoneInfo(name)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError(f'{name!r} is no time zone: use a name like "Europe/Lisbon"') from None
        return name

    @property
    def zone(self) -> tzinfo:
        """The zone in which "yesterday" and times without an offset are read."""
        if self.timezone != "local":
            return ZoneInfo(self.timezone)
        try:
            return get_localzone()
        except (ZoneInfoNotFoundError, ValueError):  # TZ holds a POSIX rule, which only libc reads
            return timezone(timedelta(seconds=time.localtime().tm_gmtoff))
