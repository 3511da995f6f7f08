"""The ASGI app: the routes, behind the middleware."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from heartsay.runtime import Runtime
from heartsay.server.errors import ERRORS, refusal_for
from heartsay.server.middleware import GUARDED, SecurityMiddleware
from heartsay.server.routes import (
    audio,
    chat,
    imports,
    memories,
    page,
    past,
    realtime,
    reminders,
    settings,
    status,
    voice,
)
from heartsay.server.state import ServerState


def create_app(runtime: Runtime) -> FastAPI:
    """The whole server, on a runtime that has been warmed up. `app.state.server` is its `ServerState`."""
    state = ServerState(runtime)
    app = FastAPI(
        title="Heartsay",
        summary="A companion that hears how you feel and remembers what matters, behind OpenAI's chat API.",
        version=version("heartsay"),
        lifespan=lambda _: state.running(),
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # Else forgetting a memory with an empty id would be sent on to the route that erases them all.
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _refuse, HTTPException: _refuse},
    )
    app.state.server = state
    for router in (
        chat.router,
        audio.router,
        memories.router,
        imports.router,
        past.router,
        reminders.router,
        settings.router,
        status.router,
    ):
        app.include_router(router, responses=ERRORS)
    for router in (voice.router, realtime.router, page.router):
        app.include_router(router)
    _describe_tokens(app)
    if origins := state.settings.allowed_origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(SecurityMiddleware, state=state)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal_for(error).response(error.headers if isinstance(error, HTTPException) else None)


def _describe_tokens(app: FastAPI) -> None:
    """The middleware checks tokens, and FastAPI does not know of it."""
    generate = app.openapi

    def described() -> dict[str, Any]:
        schema = generate()
        note = "From `heartsay users token`. Until the first is made, the account that runs the server needs none."
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer", "description": note}}
        for path, operations in schema["paths"].items():
            for operation in operations.values() if path.startswith(GUARDED) else ():
                operation["security"] = [{"token": []}, {}]
        return schema

    app.openapi = described  # type: ignore[method-assign]
