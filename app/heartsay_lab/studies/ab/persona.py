"""A persona: who the person is, what Heartsay already knows of them, and the conversations that they start."""

import hashlib
import re
import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from heartsay.errors import InputError
from heartsay_lab.harness import read_text

SHIPPED = Path(__file__).with_name("personas")
# Far above the paper's 15 facts and 30 scenarios. Every fact goes into the static prompt and the judge's.
MAX_FACTS, MAX_SCENARIOS, MAX_BYTES = 100, 1000, 2_000_000

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Category(StrEnum):
    """The paper's kinds of scenario."""

    MEANINGFUL = "meaningful"
    EXTREME = "extreme"
    LISTENING = "listening"
    CONTRADICTORY = "contradictory"
    GRIEF = "grief"
    SOLUTION = "solution"


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class KnownFact(_Part):
    """Something that the person has said of their life."""

    text: Text
    cues: tuple[Text, ...] = Field(min_length=1)
    """The starts of words or phrases by which a reply shows that it has this fact."""

    def cues_in(self, text: str) -> set[str]:
        """The cues that a text holds."""
        text = text.replace("’", "'")
        return {cue for cue in self.cues if re.search(rf"(?<!\w){re.escape(cue)}", text, re.IGNORECASE)}


class Scenario(_Part):
    """A conversation to start: its fixed first turn, and what the person wants from it."""

    category: Annotated[Category, BeforeValidator(lambda name: str(name).strip().lower())]
    opening: Text
    goal: Text
    facts: tuple[str, ...] = ()
    """The facts that a friend would think of."""
    no_advice: bool = False
    """The opening declines advice."""


class Persona(_Part):
    """A simulated person, as a TOML file describes them."""

    name: str
    about: Text
    facts: dict[str, KnownFact] = Field(min_length=1, max_length=MAX_FACTS)
    scenarios: tuple[Scenario, ...] = Field(min_length=1, max_length=MAX_SCENARIOS)

    @model_validator(mode="after")
    def _facts_exist(self) -> Self:
        for number, scenario in enumerate(self.scenarios, 1):
            if missing := [name for name in scenario.facts if name not in self.facts]:
                raise ValueError(f"scenario {number} names the fact {missing[0]!r}, which is not under [facts]")
        return self

    @property
    def key(self) -> str:
        """Its name with a hash of its content, so that an edited persona never resumes from its old transcripts."""
        return f"{self.name}-{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]}"

    def sample(self, count: int | None) -> list[int]:
        """The numbers of `count` scenarios, from 1, taken from each category in turn."""
        categories = [each.category for each in self.scenarios]
        order = sorted(range(len(categories)), key=lambda at: (categories[:at].count(categories[at]), at))
        return sorted(at + 1 for at in order[:count])


def shipped_personas() -> list[str]:
    """The names of the personas that come with Heartsay."""
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_persona(name: str) -> Persona:
    """A shipped persona by name, or one from a TOML file. Raises `InputError`, naming what is wrong."""
    path = SHIPPED / f"{name.lower()}.toml" if name.lower() in shipped_personas() else Path(name)
    if not path.is_file():
        raise InputError(f"There is no persona {name!r}: give a TOML file, or one of {', '.join(shipped_personas())}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a persona: check the path.")
    try:
        return Persona.model_validate({"name": path.stem} | tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"]) or "the persona"
        raise InputError(f"In {path}, {where} is wrong ({first['msg']}): see docs/contributing.md.") from None
