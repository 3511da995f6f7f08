"""The browser page, what a phone needs to install it and sign in, and /docs. None loads anything from another site."""

import json
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from pydantic import BaseModel

from heartsay.server import phone
from heartsay.server.docs.reference import reference
from heartsay.server.state import AppState

_FOLDER = Path(__file__).parents[1] / "page"
# Python's own table follows the Windows registry, where a script can be text/plain.
_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
}
# Only these names are ever opened, so no path from a request reaches the disk.
_FILES = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}
_templates = Environment(loader=PackageLoader("heartsay.server", "docs"), autoescape=True)

router = APIRouter(include_in_schema=False)


class Pairing(BaseModel):
    """The code of a link that signs in once."""

    code: str


@router.api_route("/", methods=["GET", "HEAD"])
def page(state: AppState) -> HTMLResponse:
    """The page. A kiosk has its own, with no way to anyone's memories."""
    return HTMLResponse((_FOLDER / ("kiosk.html" if state.settings.kiosk else "index.html")).read_bytes())


@router.get("/page/files.json")
def page_files() -> list[str]:
    """What a browser keeps, to open the page while the server is away."""
    return [f"page/{name}" for name in sorted(_FILES)]


@router.get(f"/page/{phone.AUTHORITY_FILE}")
def authority(state: AppState) -> Response:
    """The certificate that a phone can be told to trust, if `serve --phone` has made one."""
    path = state.runtime.settings.data_dir / phone.FOLDER / phone.AUTHORITY_FILE
    if not path.is_file():
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type="application/x-x509-ca-cert")


@router.get("/page/{name:path}")
def page_file(name: str) -> Response:
    """One of the page's scripts, styles and images."""
    if not (path := _FILES.get(name)):
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers={"Service-Worker-Allowed": "/"})


@router.post("/pair")
async def pair(request: Request, state: AppState, pairing: Pairing) -> dict[str, str]:
    """Give a token for a code, which then no longer works."""
    return {"token": await state.auth.redeem(request, pairing.code)}


@router.get("/docs")
def docs(request: Request) -> HTMLResponse:
    """The OpenAPI description, as a page that needs no script."""
    api, base = request.app.openapi(), str(request.base_url).rstrip("/")
    return HTMLResponse(_templates.get_template("docs.html").render(reference(api, base), as_json=json.dumps))


@router.get("/docs.css")
def style() -> Response:
    """The style of /docs."""
    return Response(files("heartsay.server").joinpath("docs/docs.css").read_bytes(), media_type="text/css")
