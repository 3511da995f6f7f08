"""The routes under /v1/users/{user_id} for how Heartsay sounds and talks to one person."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from heartsay.dialogue import help_for, likeliest_region, region_of_locale
from heartsay.dialogue.preferences import PREFERENCES_KEY, REGIONS, KeptPreferences, Preferences
from heartsay.dialogue.profile import MANNER_KEY
from heartsay.errors import InputError
from heartsay.models import CHOICES
from heartsay.runtime import Runtime
from heartsay.server.codecs import OPENAI_RATE, encode_file
from heartsay.server.errors import Refusal
from heartsay.server.routes.memories import User
from heartsay.server.routes.memory_models import Strict
from heartsay.server.routes.status import Helpline
from heartsay.server.state import AppState
from heartsay.voice.manner import Manner
from heartsay_audio.delivery import Delivery
from heartsay_audio.files import resample

PREVIEW = "This is how I sound. Take your time, and tell me about your day."

router = APIRouter(prefix="/v1/users/{user_id}/settings", tags=["Settings"])


class SettingsChange(Manner, Preferences, Strict):
    """The settings to change. One that is left out stays as it is."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "Jo", "pace": 0.9}]})


class Voice(BaseModel):
    """A voice that is installed."""

    id: str
    about: str


class Settings(Manner, Preferences):
    """One person's settings, and what they can choose from."""

    voices: list[Voice]
    regions: list[str]
    help: Helpline = Field(description="The crisis line that they would be given.")


@router.get("", summary="Read the settings")
def read_settings(request: Request, user: User, state: AppState) -> Settings:
    """A null `voice`, `region` or `timezone` is left to the server and the client."""
    runtime = state.runtime
    manner, preferences = _stored(runtime, user)
    suggested = region_of_locale(request.headers.get("accept-language"))
    region = preferences.region or likeliest_region(runtime.settings.region, suggested)
    return Settings(
        **manner.model_dump(),
        **preferences.model_dump(exclude={"wished_at"}),
        voices=[Voice(id=voice, about=CHOICES[voice][1]) for voice in runtime.installed_voices()],
        regions=[*REGIONS],
        help=Helpline.model_validate(help_for(region).to_json()),
    )


@router.patch("", summary="Change the settings")
async def change_settings(request: Request, user: User, state: AppState, change: SettingsChange) -> Settings:
    """They are kept even with the user's memory off. Open conversations start afresh, and so take them up."""
    runtime, given = state.runtime, change.model_dump(exclude_unset=True)
    if not runtime.settings.consent.memory:
        raise Refusal(409, "memory_off", "This server keeps nothing about anyone, so it cannot keep settings.")

    def apply() -> None:
        manner, before = _stored(runtime, user)
        manner = Manner.model_validate(manner.model_dump() | given)
        after = KeptPreferences.model_validate(before.model_dump() | given)
        if after.wishes() != before.wishes():
            after = after.model_copy(update={"wished_at": datetime.now(UTC)})
        runtime.memory.set_state(user, MANNER_KEY, manner.to_bytes())
        runtime.memory.set_state(user, PREFERENCES_KEY, after.model_dump_json().encode())

    await run_in_threadpool(_require_voice, runtime, change.voice)
    async with state.changing_memory(user):
        await run_in_threadpool(apply)
    return await run_in_threadpool(read_settings, request, user, state)


@router.post(
    "/preview",
    summary="Hear a voice",
    response_class=Response,
    responses={200: {"description": "Mono WAV at 24 kHz.", "content": {"audio/wav": {}}}},
)
async def preview_voice(user: User, state: AppState, manner: Manner) -> Response:
    """Two sentences in this voice, at this pace and loudness. Nothing changes."""
    runtime = state.runtime

    def spoken() -> bytes:
        _require_voice(runtime, manner.voice)
        speaker = runtime.speaker_for(manner.voice) if manner.voice else runtime.speaker
        audio = speaker.speak(PREVIEW, manner.applied(Delivery()))
        return encode_file(resample(audio, speaker.rate, OPENAI_RATE), "wav")

    return Response(await state.audio_job(spoken), media_type="audio/wav")


def _stored(runtime: Runtime, user: str) -> tuple[Manner, KeptPreferences]:
    manner, preferences = (runtime.memory.get_state(user, key) for key in (MANNER_KEY, PREFERENCES_KEY))
    return Manner.from_bytes(manner), KeptPreferences.from_bytes(preferences)


def _require_voice(runtime: Runtime, voice: str | None) -> None:
    if voice is not None and voice not in runtime.installed_voices():
        raise InputError("That voice is not installed: choose one of the `voices` in the settings.")
