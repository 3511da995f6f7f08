"""The routes about the server itself, and about who is asking."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from heartsay.dialogue import help_for, likeliest_region, region_of_locale
from heartsay.server.errors import stopping
from heartsay.server.gate import WHO_AM_I
from heartsay.server.hub import TheHub

router = APIRouter(tags=["Server"])


class Health(BaseModel):
    status: Literal["ok"]


class Helpline(BaseModel):
    text: str
    numbers: list[str] = Field(description="Each telephone number, as it is written in the text.")


class Me(BaseModel):
    token_needed: bool
    signed_in: bool = Field(description="False if a token is needed, and none or a wrong one was sent.")
    user: str | None = Field(description="The token's user, else the server's default. None for a guest.")
    kiosk: bool
    kiosk_idle_seconds: float
    max_text_chars: int
    help: Helpline = Field(description="The crisis line for the caller's region, to show while disconnected.")


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", summary="Health")
async def health(hub: TheHub) -> Health:
    """200 while the server takes turns, and 503 once it is shutting down. It needs no token."""
    if hub.draining:
        raise stopping()
    return Health(status="ok")


@router.get(WHO_AM_I, summary="Who am I")
async def who_am_i(request: Request, hub: TheHub) -> Me:
    """It answers without a token too, so that a client can find out whether it needs one."""
    visitor, settings = hub.visitor(request), hub.settings
    if not visitor.signed_in and "authorization" in request.headers:
        hub.access.count_failure(request)
    region = likeliest_region(hub.runtime.settings.region, region_of_locale(request.headers.get("accept-language")))
    return Me(
        token_needed=visitor.token_needed,
        signed_in=visitor.signed_in,
        user=hub.caller(request) if visitor.signed_in else None,
        kiosk=settings.kiosk,
        kiosk_idle_seconds=settings.kiosk_idle_seconds,
        max_text_chars=settings.max_text_chars,
        help=Helpline.model_validate(help_for(region).to_json()),
    )


@router.get(
    "/metrics",
    summary="Prometheus metrics",
    response_class=Response,
    responses={200: {"description": "Prometheus's text format.", "content": {"text/plain": {}}}},
)
async def metrics(request: Request, hub: TheHub) -> Response:
    """Any user's token will do: they hold nothing about a person."""
    hub.admit(request)
    return Response(hub.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
