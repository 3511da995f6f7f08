"""OpenAI's Realtime API over a WebSocket. `server/realtime/` holds its protocol."""

from fastapi import APIRouter, WebSocket

from heartsay.server.errors import refusal_for
from heartsay.server.realtime.call import RealtimeCall
from heartsay.server.routes.chat import INCOGNITO, REMEMBERING, known_model
from heartsay.server.state import AppState
from heartsay.server.tools import new_id
from heartsay.server.voice_protocol import HangUp, Message, Outbox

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
    caller, guest = state.caller(socket, user), known_model(model) == INCOGNITO
    with state.call_slot(None if guest else caller) as slot:
        try:
            await socket.accept(state.subprotocol(socket))
        except OSError:
            return  # the client gave up waiting
        outbox = Outbox(socket)
        try:
            await RealtimeCall(socket, outbox, state, slot, model).run()
        except HangUp as ending:
            await outbox.aclose(_Ending(ending.code, str(ending)))
        except Exception as error:
            refusal = refusal_for(error)
            await outbox.aclose(_Ending(refusal.code, str(refusal)))
