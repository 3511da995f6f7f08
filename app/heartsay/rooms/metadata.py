"""What a room's metadata chooses. It is the application's, and no participant can set it."""

import json
from collections.abc import Container

from heartsay.errors import InputError


def persona_in(metadata: str, known: Container[str | None]) -> str | None:
    """The `persona` of a JSON object. Any other metadata names none. Raises `InputError` if it is not `known`."""
    try:
        name = json.loads(metadata)["persona"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    if name is None or (isinstance(name, str) and name in known):
        return name
    raise InputError("The room's metadata names a persona that is not in personas_dir, so the usual one answers.")
