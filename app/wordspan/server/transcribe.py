"""`POST /transcribe`."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from wordspan.errors import OptionError
from wordspan.options import Channels, Spans, parse_options
from wordspan.pool.service import Service
from wordspan.server.admission import Admission
from wordspan.server.errors import ErrorBody
from wordspan.server.metrics import Metrics
from wordspan.server.uploads import receive_upload
from wordspan.words.transcript import Transcript

OPTIONS: dict[str, dict[str, Any]] = {
    "model": {"type": "string", "description": "A served model. Empty means the default."},
    "language": {"type": "string", "description": "ISO 639-1. Empty or `auto` means none."},
    "spans": {
        "type": "string",
        "enum": get_args(Spans),
        "description": "`refined` (default): where a word is heard. `frames`: the encoder's own.",
    },
    "channels": {
        "type": "string",
        "enum": get_args(Channels),
        "description": "`mix` (default), or `split` to transcribe each channel on its own.",
    },
}
AUDIO = {"type": "string", "format": "binary", "description": "Any audio or video file."}
FORM = {"type": "object", "required": ["file"], "properties": {"file": AUDIO} | OPTIONS}
# The handler reads the body itself, so FastAPI can't infer this part of the schema.
REQUEST_SCHEMA = {
    "parameters": [{"name": name, "in": "query", "schema": s} for name, s in OPTIONS.items()],
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": FORM},
            "application/octet-stream": {"schema": AUDIO},
        },
    },
}
FAILURES = {
    400: "No file, no audio in it, or a bad option",
    404: "An unknown model",
    413: "The upload is too large",
    429: "The queue is full",
    500: "A window failed every retry",
    503: "The models are not loaded",
    507: "No disk space for the upload",
}


def router(
    service: Service, admission: Admission, metrics: Metrics, max_upload_mb: float
) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/transcribe",
        response_model=Transcript,
        responses={s: {"model": ErrorBody, "description": text} for s, text in FAILURES.items()},
        openapi_extra=REQUEST_SCHEMA,
    )
    async def transcribe(request: Request) -> Response:
        """Send a form with the audio in `file`, or a raw body with the options in the URL."""
        with admission.admit():
            async with receive_upload(request, max_upload_mb) as upload:
                given = _by_name(upload.fields)
                bundle = service.bundle(given.pop("model", None))
                options = parse_options(bundle.manifest.languages, **given)
                work = service.transcribe(upload.path, bundle, options)
                transcript = await _while_connected(request, work)
        metrics.audio_seconds.inc(transcript.duration)
        return await asyncio.to_thread(lambda: JSONResponse(transcript.to_dict()))

    return routes


def _by_name(fields: Iterable[tuple[str, str]]) -> dict[str, str]:
    given: dict[str, str] = {}
    for name, value in fields:
        if name not in OPTIONS:
            raise OptionError(f"Unknown option {name!r}. There are: {', '.join(OPTIONS)}.", name)
        if value and given.setdefault(name, value) != value:
            raise OptionError(f"{name} is given twice, with different values.", name)
    return given


async def _while_connected(request: Request, work: Coroutine[Any, Any, Transcript]) -> Transcript:
    """Drop the work if its client leaves. Once the body is read, that is the only message left."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
