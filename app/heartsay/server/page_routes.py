"""The page's files. A kiosk has a page of its own, with no way to anyone's memories."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from heartsay.server.hub import TheHub

_FOLDER = Path(__file__).with_name("page")
# Python's own table follows the Windows registry, where a script can be text/plain.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Only these names are ever opened, so no path from a request reaches the disk.
_FILES = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
def page(hub: TheHub) -> HTMLResponse:
    return HTMLResponse((_FOLDER / ("kiosk.html" if hub.settings.kiosk else "index.html")).read_bytes())


@router.get("/page/{name:path}")
def page_file(name: str) -> Response:
    if not (path := _FILES.get(name)):
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix])
