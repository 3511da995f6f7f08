"""Typed settings, from a TOML file, `HEARTSAY_*` variables and flags. Later sources win."""

import difflib
import logging
import os
import re
import time
import tomllib
from collections.abc import Iterator, Mapping
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import platformdirs
import psutil
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)
from tzlocal import get_localzone

from heartsay.errors import ConfigError

logger = logging.getLogger(__name__)

PREFIX = "HEARTSAY_"
LARGER_LLM, SMALLER_LLM = "HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# What an 8 GB laptop reports, less the share that its graphics may take.
LARGER_LLM_BYTES = 6_500_000_000
LARGER_ASR, SMALLER_ASR = "openai/whisper-small", "openai/whisper-base"
# The larger Whisper takes about three times the work, and Kokoro eight times Piper's.
SPARE_CORES = 8
AUTO = "auto"
IN_PROCESS = ":memory:"
"""The `qdrant_url` of qdrant-client's local mode."""
_SCHEMES = {
    "neo4j_url": ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc"),
    "qdrant_url": ("http", "https"),
}

Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
Location = Annotated[Path, AfterValidator(Path.expanduser)]
Region = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, pattern="^[A-Za-z]{2}$")]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
# A variable or an option gives a list as one string.
CommaList = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)
Phrases = BeforeValidator(lambda value: [*filter(str.strip, value.split(","))] if isinstance(value, str) else value)
_AUTHORITY = r"(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?"


def _host(text: str) -> str:
    if not re.fullmatch(_AUTHORITY, text := text.strip().lower()):
        raise ValueError("give each name whole and alone, as in heartsay.example.org")
    return text


def _origin(text: str) -> str:
    """As a browser writes it."""
    if not re.fullmatch(rf"[a-z][a-z0-9+.-]*://{_AUTHORITY}", text := text.strip().lower().removesuffix("/")):
        raise ValueError("give each origin without a path, as in https://chat.example.org")
    return text.removesuffix(":443" if text.startswith("https:") else ":80")


class Section(BaseModel):
    """One table of the settings file. It is immutable, and refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def has_spare_cores() -> bool:
    """Whether this process may use enough physical cores for the larger speech models."""
    process, physical = psutil.Process(), psutil.cpu_count(logical=False) or 1
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else physical
    return bool(min(allowed, physical) >= SPARE_CORES)


def default_asr() -> str:
    """The larger Whisper where there are cores to spare."""
    return LARGER_ASR if has_spare_cores() else SMALLER_ASR


class AsrSettings(Section):
    """Speech to text: which Whisper transcribes, and the names that it should know for everyone."""

    model: Name = Field(default_factory=default_asr)
    vocabulary: Annotated[tuple[Name, ...], Phrases, Field(max_length=500)] = ()


def default_llm() -> str:
    """The better of the two embedded models, unless this machine has too little memory for it."""
    return LARGER_LLM if psutil.virtual_memory().total >= LARGER_LLM_BYTES else SMALLER_LLM


class LlmSettings(Section):
    """The model that writes replies: embedded, or with `base_url`, at an OpenAI-compatible endpoint."""

    model: Name = Field(default_factory=default_llm)
    base_url: HttpUrl | None = None
    api_key: SecretStr | None = None
    temperature: float = Field(default=0.3, ge=0, le=2)
    seed: int | None = Field(default=None, ge=0)
    context_tokens: int = Field(default=2048, ge=1152, le=32768)
    timeout_seconds: float = Field(default=30, gt=0)


class TtsSettings(Section):
    """The voices: Heartsay's own unless a user has chosen another, and the person's in the demo and benchmarks."""

    voice: Name = AUTO
    sample_voice: Name = "en_US-john-medium"


class HeadSettings(Section):
    """Heads made by `heartsay train`, in place of the shipped ones."""

    voice_emotion: Location | None = None
    text: Location | None = None
    speech: Location | None = None
    memory: Location | None = None


class TurnSettings(Section):
    """When a spoken turn ends, whether echo is cancelled, and how long a stage may stall."""

    pause_seconds: float = Field(default=0.5, ge=0.2, le=5)
    unfinished_pause_seconds: float = Field(default=1.8, ge=0.2, le=10)
    distressed_pause_seconds: float = Field(default=0.75, ge=0.2, le=10)
    echo_cancellation: bool = True
    stage_timeout_seconds: float = Field(default=20, gt=0, le=600)


class RoomSettings(Section):
    """The LiveKit server that `heartsay room` works for."""

    url: Name | None = None
    api_key: Name | None = None
    api_secret: SecretStr | None = None
    agent_name: str = ""
    max_calls: int = Field(default=4, ge=1, le=1000)
    health_host: Name = "127.0.0.1"
    health_port: int = Field(default=0, ge=0, le=65535)


class ServerSettings(Section):
    """Where `heartsay serve` listens, whom it answers, and its limits."""

    host: Name = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    tls_cert: Location | None = None
    tls_key: Location | None = None
    allowed_hosts: Annotated[tuple[Annotated[str, AfterValidator(_host)], ...], CommaList] = ()
    allowed_origins: Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], CommaList] = ()
    phone: bool = False
    kiosk: bool = False
    kiosk_idle_seconds: float = Field(default=60, gt=0, le=3600)
    kiosk_prompts: Annotated[tuple[Name, ...], Phrases, Field(max_length=8)] = (
        "I've had a hard day",
        "I'm nervous about something",
        "Can we do a breathing exercise?",
        "Tell me a joke",
    )
    # Front ends resend the whole chat: this is some 300,000 words of it.
    max_body_kb: int = Field(default=2000, ge=1, le=100_000)
    # No more than a turn can hold.
    max_text_chars: int = Field(default=20_000, ge=1, le=40_000)
    requests_per_minute: int = Field(default=600, ge=1)
    max_calls: int = Field(default=4, ge=1, le=1000)
    max_call_minutes: float = Field(default=180, gt=0)
    max_typed_turns: int = Field(default=0, ge=0)
    max_conversations: int = Field(default=256, ge=1)
    warm_conversations: int = Field(default=4, ge=1)
    drain_seconds: float = Field(default=20, ge=0, le=3600)


class McpSettings(Section):
    """Whose memory `heartsay mcp` offers, and the servers whose tools a call may use."""

    api_key: SecretStr | None = None
    servers: Location | None = None
    timeout_seconds: float = Field(default=10, gt=0, le=600)


class PolicySettings(Section):
    """The response policy's limits on a reply, and the intensities at which its tone changes."""

    max_words: int = Field(default=45, ge=20, le=200)
    distressed_max_words: int = Field(default=25, ge=15, le=200)
    upset: Share = 0.35
    overwhelmed: Share = 0.65
    memories: int = Field(default=3, ge=0, le=5)


class ConsentSettings(Section):
    """Set here, these hold for everyone. `heartsay consent` sets them for one user."""

    memory: bool = True
    voice_emotion: bool = True


class ExtractionSettings(Section):
    """Whether the LLM extracts facts in idle time, and for how long once a conversation ends."""

    enabled: bool = True
    exit_seconds: float = Field(default=30, ge=0, le=3600)


class MemorySettings(Section):
    """Where memory is kept, how it reads times, and how it weighs meaning against feeling."""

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

    @field_validator(*_SCHEMES)
    @classmethod
    def _server_address(cls, url: str | None, info: ValidationInfo) -> str | None:
        if not (url := (url or "").strip()):
            return None
        if (info.field_name, url) == ("qdrant_url", IN_PROCESS):
            return url
        schemes, parts = _SCHEMES[str(info.field_name)], urlsplit(url)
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


class Settings(BaseSettings):
    """Everything that can be configured. docs/configuration.md explains each setting.

    `Settings(...)` holds its arguments and the defaults. `load_settings` also reads the file and the variables.
    """

    model_config = SettingsConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        env_prefix=PREFIX,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        enable_decoding=False,  # a list is written with commas, not as JSON
    )

    user: Name = "default"
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    threads: int = Field(default=0, ge=0, le=256)
    region: Region | None = None
    persona: Name | None = None
    personas_dir: Location | None = None
    data_dir: Location = Field(default_factory=lambda: platformdirs.user_data_path("heartsay"))
    models_dir: Location = Field(default_factory=lambda: platformdirs.user_cache_path("heartsay") / "models")
    asr: AsrSettings = AsrSettings()
    llm: LlmSettings = LlmSettings()
    tts: TtsSettings = TtsSettings()
    heads: HeadSettings = HeadSettings()
    turns: TurnSettings = TurnSettings()
    policy: PolicySettings = PolicySettings()
    consent: ConsentSettings = ConsentSettings()
    extraction: ExtractionSettings = ExtractionSettings()
    memory: MemorySettings = MemorySettings()
    room: RoomSettings = RoomSettings()
    server: ServerSettings = ServerSettings()
    mcp: McpSettings = McpSettings()

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *others: Any, **named: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Read only the arguments, so that building settings in code never depends on the environment."""
        return (init_settings,)


def setting_names(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[str]:
    """Every setting, as a dotted name."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from setting_names(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name


def load_settings(
    path: Path | str | None = None,
    overrides: Mapping[str, object] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """Read the file, then the variables, then `overrides`, whose keys are dotted names such as `llm.model`.

    Without `path`, the file is the one in HEARTSAY_CONFIG, or else the user's own if there is one.
    Raises `ConfigError`, which names the setting and where it came from.
    """
    path = path or environment.get(PREFIX + "CONFIG")
    default = platformdirs.user_config_path("heartsay") / "config.toml"
    file = Path(path).expanduser() if path else default if default.is_file() else None
    in_file, variables, options = read_toml(file) if file else {}, _variables(environment), overrides or {}
    origins = dict.fromkeys(in_file, str(file)) | variables | dict.fromkeys(options, "the options")
    known = list(setting_names())
    for name, origin in origins.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            fix = f"did you mean {close[0]}?" if close else "see docs/configuration.md."
            raise ConfigError(f"Unknown setting {name} in {origin}: {fix}")

    from_variables = EnvSettingsSource(Settings)
    # It is shown only the variables that name a setting: a stray one is a warning, and must not stop the command.
    from_variables.env_vars = {_variable(name).lower(): environment[given] for name, given in variables.items()}
    first_wins = (_source(options), from_variables, _source(in_file))
    try:
        return Settings(_build_sources=(first_wins, {}))  # type: ignore[call-arg]
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(str(part) for part in first["loc"][:2])
        shown = "" if name.endswith(("key", "secret", "password", "url")) else f" = {first['input']!r}"
        origin = origins.get(name, "the settings")
        raise ConfigError(f"Bad setting {name}{shown} in {origin}: {first['msg']}.") from None


def _source(values: Mapping[str, object]) -> InitSettingsSource:
    tree: dict[str, Any] = {}
    for name, value in values.items():
        section, _, key = name.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[key] = value
    return InitSettingsSource(Settings, tree)


def read_toml(file: Path, kind: str = "settings") -> dict[str, object]:
    """The file's values by dotted name. The library's own TOML source ignores a missing file, and refuses a BOM."""
    try:
        return dict(_flattened(tomllib.loads(file.read_text("utf-8-sig"))))
    except OSError as error:
        raise ConfigError(f"The {kind} file {file} cannot be read ({error.strerror}): check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"The {kind} file {file} is not UTF-8 text: save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"The {kind} file {file} is not valid TOML: {error}.") from None


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key.lower()}.")
        else:
            yield prefix + key.lower(), value


def _variable(name: str) -> str:
    return PREFIX + name.replace(".", "_").upper()


def _variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variable that gives each setting, for those that are set and not empty."""
    names = {_variable(name): name for name in setting_names()}
    found = {}
    for variable, value in environment.items():
        if name := names.get(variable.replace("__", "_")):
            if value:
                found[name] = variable
        elif variable.startswith(PREFIX) and not variable.startswith((PREFIX + "CONFIG", PREFIX + "TEST_")):
            logger.warning("%s is not a setting, and is ignored.", variable)
    return found
