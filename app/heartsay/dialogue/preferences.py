"""What a person has chosen in their settings. It is stored with their memory, so it follows an export."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import phonenumbers
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from heartsay.dialogue.stored import StoredChoices
from heartsay.dialogue.wishes import Wish
from heartsay.perception import Act, tidy

PREFERENCES_KEY = "preferences"
REGIONS = tuple(sorted(phonenumbers.SUPPORTED_REGIONS))

# Each choice as the person would have asked for it, which is how the LLM reads a wish.
_WISHES = {
    ("length", "shorter"): Wish("Keep your answers short.", frozenset({Act.SHORTER})),
    ("length", "longer"): Wish("I like longer answers.", frozenset({Act.LONGER})),
    ("questions", "fewer"): Wish("Ask me fewer questions.", frozenset({Act.FEWER_QUESTIONS})),
    ("questions", "more"): Wish("Ask me more questions.", frozenset({Act.MORE_QUESTIONS})),
    ("advice", "if-asked"): Wish("Never give me advice unless I ask for it.", frozenset({Act.NEVER_ADVISE})),
}


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('use the name of a time zone, such as "Europe/Lisbon"') from None


def _known_region(code: str) -> str:
    if code.upper() not in REGIONS:
        raise ValueError("use a country's two letters, such as GB")
    return code.upper()


ZoneName = Annotated[str, Field(max_length=64), AfterValidator(_known_zone)]


class Preferences(BaseModel):
    """Each has a default that leaves the matter to the server, or to what the person says."""

    model_config = ConfigDict(frozen=True)

    name: Annotated[str, Field(max_length=40), AfterValidator(tidy)] = Field(
        default="", description="What to call them."
    )
    length: Literal["usual", "shorter", "longer"] = "usual"
    questions: Literal["usual", "fewer", "more"] = "usual"
    advice: Literal["usual", "if-asked"] = "usual"
    region: Annotated[str, AfterValidator(_known_region)] | None = Field(
        default=None, description="The country whose helplines are given."
    )
    timezone: ZoneName | None = None

    def wishes(self) -> list[Wish]:
        """The name and the style, as wishes."""
        named = [Wish(f"Call me {self.name}.", frozenset())] if self.name else []
        return named + [wish for (matter, choice), wish in _WISHES.items() if getattr(self, matter) == choice]


class KeptPreferences(Preferences, StoredChoices):
    """Preferences as they are stored."""

    wished_at: AwareDatetime = datetime.fromtimestamp(0, UTC)
    """When the name or the style last changed. A wish that is spoken after that goes before them."""
