"""OpenAI's Realtime API over a WebSocket. `server/realtime/` holds its protocol."""

from fastapi import APIRouter, WebSocket

from heartsay.server.model_names import REMEMBERING, model_named
from heartsay.server.realtime.call import RealtimeCall
from heartsay.server.sockets import run_call
from heartsay.server.state import AppState
from heartsay.server.tools import new_id
from heartsay.server.voice_protocol import HangUp, Message

router = APIRouter()


class _Ending(HangUp):
    """The protocol has no event for the end of a session, so an error gives the cause."""

    def to_json(self) -> Message:
        kind = "server_error" if self.code in ("internal_error", "unavailable") else "invalid_request_error"
        error = {"type": kind, "code": self.code, "message": str(self)}
        return {"type": "error", "event_id": new_id("event"), "error": error}


@router.websocket("/v1/realtime")
async def realtime(socket: WebSocket, state: AppState, model: str = REMEMBERING, user: str | None = None) -> None:
    """Run one call. A wrong token, user or model, or a full server, refuses the handshake with its HTTP status."""
    caller, named = state.caller(socket, user), model_named(model, state.runtime)
    with state.call_slot(None if named.incognito else caller) as slot:
        await run_call(socket, state, lambda outbox: RealtimeCall(socket, outbox, state, slot, named).run(), _Ending)
