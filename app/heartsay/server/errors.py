"""Every refusal has the shape of OpenAI's errors, so that its clients show the cause."""

import logging
import traceback
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from heartsay.errors import HeartsayError, InputError
from heartsay.rate_limit import RateLimitError

logger = logging.getLogger(__name__)

# A busy server is worth asking again after about one turn.
BUSY_SECONDS = 3
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Problem(BaseModel):
    """Why a request was refused. `code` is for programs, and `message` for people."""

    message: str
    type: str
    param: str | None
    code: str


class ErrorBody(BaseModel):
    """The body of every refusal."""

    error: Problem


ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": ErrorBody, "description": "The request was refused."} for status in ("4XX", "5XX")
}


class Refusal(HeartsayError):
    """A request that is turned down. `code` is for programs, and the message for people."""

    def __init__(
        self, status: int, code: str, message: str, *, param: str | None = None, retry_after: int | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param, self.retry_after = status, code, param, retry_after

    def body(self) -> dict[str, Any]:
        """The JSON of an `ErrorBody`."""
        kind = _TYPES.get(self.status, "server_error" if self.status >= 500 else "invalid_request_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    def response(self, headers: Mapping[str, str] | None = None) -> JSONResponse:
        """The HTTP response, with these headers and any that its status calls for."""
        headers = dict(headers or {})
        if self.retry_after:
            headers["Retry-After"] = str(self.retry_after)
        if self.status == HTTPStatus.UNAUTHORIZED:
            headers["WWW-Authenticate"] = "Bearer"
        return JSONResponse(self.body(), self.status, headers)


def busy(what: str) -> Refusal:
    """The refusal of a server that is full. `what` is the things that it is full of."""
    return Refusal(503, "busy", f"Heartsay has as many {what} as it can take: try again.", retry_after=BUSY_SECONDS)


def stopping() -> Refusal:
    """The refusal of a server that is shutting down."""
    return Refusal(503, "shutting_down", "Heartsay is shutting down: try again later.", retry_after=BUSY_SECONDS)


def no_reply(cause: str) -> Refusal:
    """The refusal when the LLM fails. Front ends show the message to the person, so the cause goes to the log."""
    logger.error("%s", cause)
    message = "Heartsay cannot write a reply just now: try again, or see the server's log."
    return Refusal(503, "llm_unavailable", message, retry_after=BUSY_SECONDS)


def refusal_for(error: Exception) -> Refusal:
    """What to tell the client of any failure. Those that are the server's fault are logged."""
    match error:
        case Refusal():
            return error
        case RateLimitError():
            return Refusal(429, "rate_limit_exceeded", str(error), retry_after=error.retry_after)
        case InputError():
            return Refusal(400, "invalid_input", str(error))
        case RequestValidationError():
            return _invalid(error.errors()[0])
        case HTTPException():
            status = HTTPStatus(error.status_code)
            return Refusal(status, status.name.lower(), f"{error.detail}: /docs lists the routes.")
        case HeartsayError():
            logger.error("%s", error)
            return Refusal(503, "unavailable", str(error), retry_after=BUSY_SECONDS)
    # The error's own message may quote what someone said.
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    logger.error("A request failed with %s%s.", type(error).__name__, where)
    return Refusal(500, "internal_error", "Heartsay failed on this request: see the server's log.")


def _invalid(first: Mapping[str, Any]) -> Refusal:
    if first["type"] == "json_invalid" or tuple(first["loc"]) == ("body",):
        return Refusal(400, "invalid_json", "The body must be a JSON object, sent as Content-Type: application/json.")
    # Pydantic puts the name of a union's member, such as list[Part], in the path.
    path = [str(part) for part in first["loc"][1:] if part not in ("str", "constrained-str") and "[" not in str(part)]
    return Refusal(400, "invalid_input", f"Bad {'.'.join(path)}: {first['msg']}.", param=".".join(path))
