"""/docs: the OpenAPI description as a page that needs no script and nothing from another site."""

import json
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from heartsay.server.gate import GUARDED

router = APIRouter(include_in_schema=False)
_templates = Environment(loader=PackageLoader("heartsay.server", "docs"), autoescape=True)


def describe_tokens(app: FastAPI) -> None:
    """The gate checks tokens, and FastAPI does not know of it."""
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


@router.get("/docs")
def docs(request: Request) -> HTMLResponse:
    return HTMLResponse(_templates.get_template("docs.html").render(api=request.app.openapi(), as_json=json.dumps))


@router.get("/docs.css")
def style() -> Response:
    return Response(files("heartsay.server").joinpath("docs/docs.css").read_bytes(), media_type="text/css")
