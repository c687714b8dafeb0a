"""`GET /`: the web page, and its files. They need no key; the page asks for it."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from wordspan.audio import sample

FOLDER = Path(__file__).parents[2] / "assets" / "page"
# Not guessed from the system's table: a browser refuses a module of the wrong type.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".wav": "audio/wav",
}
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # No string can become markup.
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # After an upgrade, old and new modules must not mix.
}


def add_routes(api: FastAPI) -> None:
    paths = [*FOLDER.iterdir(), sample.PATH]
    files = {path.name: path for path in paths if path.suffix in MEDIA_TYPES}

    @api.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def index() -> FileResponse:
        return await file("index.html")

    @api.get("/page/{name}", include_in_schema=False)
    async def file(name: str) -> FileResponse:
        if not (path := files.get(name)):
            raise HTTPException(404)
        return FileResponse(path, headers=HEADERS, media_type=MEDIA_TYPES[path.suffix])
