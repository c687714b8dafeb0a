"""`POST /transcribe`."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from wordspan.options import Channels, Spans, true_or_false
from wordspan.pool.service import Done, Progress, Service
from wordspan.server.errors import documented
from wordspan.server.fields import Fields
from wordspan.server.sse import Event, EventStream
from wordspan.server.uploads import Intake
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
    "keywords": {
        "type": "array",
        "items": {"type": "string"},
        "description": "Names or phrases to favour.",
    },
    "punctuation": {"type": "boolean", "description": "`false` gives the words without it."},
    "stream": {"type": "boolean", "description": "Server-sent events: progress, then the answer."},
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


def router(service: Service, intake: Intake) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/transcribe",
        response_model=Transcript,
        responses=documented(),
        openapi_extra=REQUEST_SCHEMA,
    )
    async def transcribe(request: Request) -> Response:
        """Send a form with the audio in `file`, or a raw body with the options in the URL."""
        async with AsyncExitStack() as held:
            upload = await held.enter_async_context(intake.receive(request))
            fields = Fields(upload.fields, OPTIONS)
            bundle = service.bundle(fields.one("model"))
            work = upload.file, bundle, fields.options(bundle)
            if true_or_false("stream", fields.one("stream"), default=False):
                events = _events(service.follow(*work))
                return EventStream(events, held.pop_all(), intake.settings.stall_s)
            transcript = (await service.transcribe(*work)).transcript
        return await asyncio.to_thread(lambda: JSONResponse(transcript.to_dict()))

    return routes


async def _events(steps: AsyncGenerator[Progress | Done]) -> AsyncGenerator[Event]:
    async with aclosing(steps):
        while isinstance(step := await anext(steps), Progress):
            yield {"type": "progress", "done": step.done_s}
    yield {"type": "done", **await asyncio.to_thread(step.transcript.to_dict)}
