"""Putting the routes and their guards together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from heartsay.runtime import Runtime
from heartsay.server import completions, docs_routes, memories, page_routes, status, voice
from heartsay.server.errors import ERRORS, refusal_for
from heartsay.server.gate import Gate
from heartsay.server.hub import Hub


def create_app(runtime: Runtime) -> FastAPI:
    """The whole server, on a runtime that has been warmed up. `app.state.hub` is its `Hub`."""
    hub = Hub(runtime)
    app = FastAPI(
        title="Heartsay",
        summary="A companion that hears how you feel and remembers what matters, behind OpenAI's chat API.",
        version=version("heartsay"),
        lifespan=lambda _: hub.running(),
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # Else forgetting a memory with an empty id would be sent on to the route that erases them all.
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _refuse, HTTPException: _refuse},
    )
    app.state.hub = hub
    for router in (completions.router, memories.router, status.router):
        app.include_router(router, responses=ERRORS)
    for router in (docs_routes.router, voice.router, page_routes.router):
        app.include_router(router)
    docs_routes.describe_tokens(app)
    if origins := hub.settings.allowed_origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Gate, hub=hub)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal_for(error).response(error.headers if isinstance(error, HTTPException) else None)
