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
from heartsay.server.linking import linked
from heartsay.server.state import AppState, ServerState

_FOLDER = Path(__file__).parents[1] / "page"
# Python's own table follows the Windows registry, where a script can be text/plain.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".png": "image/png", ".svg": "image/svg+xml"}
_MANIFEST = "app.webmanifest"
# Each request adds to the time that the page takes to open, so its styles go as one sheet.
_SHARED_STYLES = ("theme", "controls", "surfaces", "orb", "frame", "captions", "talk", "pacer", "help")
_SHEETS = {"page.css": ("why", "records", "past", "settings"), "kiosk.css": ("kiosk",)}
_SCRIPTS = ("main.js", "kiosk.js", "capture-worklet.js", "service-worker.js")
# Only these names are ever served, so no path from a request reaches the disk.
_FILES = {
    **{path.name: path.read_bytes() for path in _FOLDER.glob("icon*")},
    **{f"scripts/{name}": linked(_FOLDER / "scripts" / name).encode() for name in _SCRIPTS},
    **{
        sheet: b"\n".join((_FOLDER / "styles" / f"{each}.css").read_bytes() for each in (*_SHARED_STYLES, *own))
        for sheet, own in _SHEETS.items()
    },
}
_templates = Environment(loader=PackageLoader("heartsay.server", ""), autoescape=True)

router = APIRouter(include_in_schema=False)


class Pairing(BaseModel):
    """The code of a link that signs in once."""

    code: str


@router.api_route("/", methods=["GET", "HEAD"])
def page(state: AppState) -> HTMLResponse:
    """The page. A kiosk has its own, with no way to anyone's memories."""
    return HTMLResponse(_named("kiosk.html" if state.settings.kiosk else "index.html", state))


@router.get(f"/page/{_MANIFEST}")
def manifest(state: AppState) -> Response:
    """What a phone installs."""
    return Response(_named(_MANIFEST, state), media_type="application/manifest+json")


@router.get("/page/files.json")
def page_files() -> list[str]:
    """What a browser keeps, to open the page while the server is away."""
    return [f"page/{name}" for name in (_MANIFEST, *sorted(_FILES))]


@router.get(f"/page/{phone.AUTHORITY_FILE}")
def authority(state: AppState) -> Response:
    """The certificate that a phone can be told to trust, if `serve --phone` has made one."""
    path = state.runtime.settings.data_dir / phone.FOLDER / phone.AUTHORITY_FILE
    if not path.is_file():
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type="application/x-x509-ca-cert")


@router.get("/page/{name:path}")
async def page_file(name: str) -> Response:
    """One of the page's scripts, styles and images."""
    if name not in _FILES:
        raise HTTPException(404)
    return Response(_FILES[name], media_type=_TYPES[Path(name).suffix], headers={"Service-Worker-Allowed": "/"})


@router.post("/pair")
async def pair(request: Request, state: AppState, pairing: Pairing) -> dict[str, str]:
    """Give a token for a code, which then no longer works."""
    return {"token": await state.auth.redeem(request, pairing.code)}


@router.get("/docs")
def docs(request: Request) -> HTMLResponse:
    """The OpenAPI description, as a page that needs no script."""
    api, base = request.app.openapi(), str(request.base_url).rstrip("/")
    return HTMLResponse(_templates.get_template("docs/docs.html").render(reference(api, base), as_json=json.dumps))


@router.get("/docs.css")
def style() -> Response:
    """The style of /docs."""
    return Response(files("heartsay.server").joinpath("docs/docs.css").read_bytes(), media_type="text/css")


def _named(template: str, state: ServerState) -> str:
    """The page's calls name no persona, so they get the usual one."""
    return _templates.get_template(f"page/{template}").render(name=state.runtime.personas[None].name)
