"""The routes about the server itself, and about who is asking."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from heartsay.dialogue import help_for, likeliest_region, region_of_locale
from heartsay.server.errors import stopping
from heartsay.server.middleware import WHO_AM_I
from heartsay.server.state import AppState

router = APIRouter(tags=["Server"])


class Health(BaseModel):
    """The answer of a server that takes turns."""

    status: Literal["ok"]


class Helpline(BaseModel):
    """Whom to call in a crisis."""

    text: str
    numbers: list[str] = Field(description="Each telephone number, as it is written in the text.")


class Me(BaseModel):
    """Who the client is to this server, and the settings that a page needs."""

    token_needed: bool
    signed_in: bool = Field(description="False if a token is needed, and none or a wrong one was sent.")
    user: str | None = Field(description="The token's user, else the server's default. None for a guest.")
    kiosk: bool
    kiosk_idle_seconds: float
    kiosk_prompts: list[str] = Field(description="What a kiosk offers its guests to tap.")
    max_text_chars: int
    help: Helpline = Field(description="The crisis line for the caller's region, to show while disconnected.")


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", summary="Health")
async def health(state: AppState) -> Health:
    """200 while the server takes turns, and 503 once it is shutting down. It needs no token."""
    if state.calls.draining:
        raise stopping()
    return Health(status="ok")


@router.get(WHO_AM_I, summary="Who am I")
async def who_am_i(request: Request, state: AppState) -> Me:
    """It answers without a token too, so that a client can find out whether it needs one."""
    identity, settings = state.identity(request), state.settings
    if not identity.signed_in and "authorization" in request.headers:
        state.auth.count_failure(request)
    region = likeliest_region(state.runtime.settings.region, region_of_locale(request.headers.get("accept-language")))
    return Me(
        token_needed=identity.token_needed,
        signed_in=identity.signed_in,
        user=state.caller(request) if identity.signed_in else None,
        kiosk=settings.kiosk,
        kiosk_idle_seconds=settings.kiosk_idle_seconds,
        kiosk_prompts=[*settings.kiosk_prompts],
        max_text_chars=settings.max_text_chars,
        help=Helpline.model_validate(help_for(region).to_json()),
    )


@router.get(
    "/metrics",
    summary="Prometheus metrics",
    response_class=Response,
    responses={200: {"description": "Prometheus's text format.", "content": {"text/plain": {}}}},
)
async def metrics(request: Request, state: AppState) -> Response:
    """Any user's token will do: they hold nothing about a person."""
    state.authorize(request)
    return Response(state.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
