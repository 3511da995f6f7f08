"""A person's choices, as one of the states in their memory."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError


class StoredChoices(BaseModel):
    """Immutable. Every field needs a default."""

    model_config = ConfigDict(frozen=True)

    @classmethod
    def from_bytes(cls, stored: bytes | None) -> Self:
        """The defaults, if nothing valid is stored: an imported memory may hold anything."""
        try:
            return cls.model_validate_json(stored or b"{}")
        except ValidationError:
            return cls()
