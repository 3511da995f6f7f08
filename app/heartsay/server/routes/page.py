"""The browser page and /docs. Neither loads anything from another site."""

import json
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from heartsay.server.state import AppState

_FOLDER = Path(__file__).parents[1] / "page"
# Python's own table follows the Windows registry, where a script can be text/plain.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Only these names are ever opened, so no path from a request reaches the disk.
_FILES = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}
_templates = Environment(loader=PackageLoader("heartsay.server", "docs"), autoescape=True)

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
def page(state: AppState) -> HTMLResponse:
    """The page. A kiosk has its own, with no way to anyone's memories."""
    return HTMLResponse((_FOLDER / ("kiosk.html" if state.settings.kiosk else "index.html")).read_bytes())


@router.get("/page/{name:path}")
def page_file(name: str) -> Response:
    """One of the page's scripts, styles and images."""
    if not (path := _FILES.get(name)):
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix])


@router.get("/docs")
def docs(request: Request) -> HTMLResponse:
    """The OpenAPI description, as a page that needs no script."""
    return HTMLResponse(_templates.get_template("docs.html").render(api=request.app.openapi(), as_json=json.dumps))


@router.get("/docs.css")
def style() -> Response:
    """The style of /docs."""
    return Response(files("heartsay.server").joinpath("docs/docs.css").read_bytes(), media_type="text/css")
