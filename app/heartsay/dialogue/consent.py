"""What each user allows. It is stored with their memory, so it follows an export."""

from heartsay.config import ConsentSettings
from heartsay.memory import CONSENT_KEY, Memory

BASELINE_KEY = "voice-baseline"


def read_consent(memory: Memory, user: str) -> ConsentSettings:
    """What this user allows, which is everything until they refuse. Raises `StoreError` if the store is down."""
    stored = memory.get_state(user, CONSENT_KEY)
    return ConsentSettings.model_validate_json(stored) if stored else ConsentSettings()


def has_chosen(memory: Memory, user: str) -> bool:
    """Say whether the user has ever answered, as against having the defaults."""
    return memory.get_state(user, CONSENT_KEY) is not None


def change_consent(
    memory: Memory, user: str, *, remember: bool | None = None, voice_emotion: bool | None = None
) -> ConsentSettings:
    """Turn either off from the next turn, or on from the next conversation. The baseline goes with voice emotion."""
    changes = {"memory": remember, "voice_emotion": voice_emotion}
    changes = {name: value for name, value in changes.items() if value is not None}
    consent = read_consent(memory, user).model_copy(update=changes)
    if changes:
        memory.set_state(user, CONSENT_KEY, consent.model_dump_json().encode())
    if voice_emotion is False:
        memory.set_state(user, BASELINE_KEY, None)
    return consent


def erase_user(memory: Memory, user: str) -> None:
    """Delete everything about a user but a refusal, which must not lapse with their memories."""
    consent = read_consent(memory, user)
    memory.erase(user)
    if consent != ConsentSettings():
        memory.set_state(user, CONSENT_KEY, consent.model_dump_json().encode())
