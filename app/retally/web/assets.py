"""Static files. Their addresses carry a hash of their content, so browsers may keep them."""

from functools import cache
from hashlib import sha256

from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from retally.bundled import ROOT

STATIC = ROOT / "static"
STYLESHEET = "retally.css"


@cache
def stylesheet() -> bytes:
    """The files of static/css as one, base styles first."""
    sheets = sorted(STATIC.glob("css/base/*.css")) + sorted(STATIC.glob("css/*.css"))
    return b"\n".join(sheet.read_bytes() for sheet in sheets)


@cache
def static_url(name: str) -> str:
    content = stylesheet() if name == STYLESHEET else (STATIC / name).read_bytes()
    return f"/static/{name}?v={sha256(content).hexdigest()[:10]}"


class Assets(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=STATIC)

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path == STYLESHEET:
            response = Response(stylesheet(), media_type="text/css")
        else:
            response = await super().get_response(path, scope)
        if scope["query_string"].startswith(b"v=") or path.endswith(".woff2"):
            response.headers["cache-control"] = "public, max-age=31536000, immutable"
        return response
