"""`POST /align`."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from typing import IO, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from wordspan.aligner import Aligner, can_align
from wordspan.audio.reader import Summary
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.catalogue import DEFAULT_MODEL
from wordspan.errors import OptionError
from wordspan.options import true_or_false
from wordspan.pool.service import Service
from wordspan.server import transcribe
from wordspan.server.errors import documented
from wordspan.server.fields import Fields
from wordspan.server.sse import Event, EventStream
from wordspan.server.uploads import Intake
from wordspan.words.transcript import Transcript

OPTIONS: dict[str, dict[str, Any]] = {
    "text": {"type": "string", "description": "What is said. Its words come back as typed."},
    "model": {"type": "string", "description": "A served CTC model. Empty means the first."},
} | {name: transcribe.OPTIONS[name] for name in ("language", "spans", "stream")}
FORM = {
    "type": "object",
    "required": ["file", "text"],
    "properties": {"file": transcribe.AUDIO} | OPTIONS,
}
REQUEST_SCHEMA = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM}}}
}


def router(service: Service, intake: Intake) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/align", response_model=Transcript, responses=documented(), openapi_extra=REQUEST_SCHEMA
    )
    async def align(request: Request) -> Response:
        """Time the words of a known text. Those that were not said get a low confidence."""
        async with AsyncExitStack() as held:
            upload = await held.enter_async_context(intake.receive(request))
            fields = Fields(upload.fields, OPTIONS)
            is_streamed = true_or_false("stream", fields.one("stream"), default=False)
            bundle, text = _ctc_bundle(service, fields.one("model")), fields.one("text") or ""
            aligner = await asyncio.to_thread(Aligner, bundle, fields.options(bundle), text)
            steps = _follow(service, upload.file, bundle, aligner)
            if is_streamed:
                return EventStream(_events(steps), held.pop_all(), intake.settings.stall_s)
            async with aclosing(steps):
                while not isinstance(transcript := await anext(steps), Transcript):
                    pass
        return await asyncio.to_thread(lambda: JSONResponse(transcript.to_dict()))

    return routes


def _ctc_bundle(service: Service, model: str | None) -> Bundle:
    if model:
        return service.bundle(model)
    if bundle := next((bundle for bundle in service.bundles if can_align(bundle.manifest)), None):
        return bundle
    message = f"Aligning needs a CTC model, and this server has none. Add --model {DEFAULT_MODEL}."
    raise OptionError(message, "model")


async def _follow(
    service: Service, audio: IO[bytes], bundle: Bundle, aligner: Aligner
) -> AsyncGenerator[float | Transcript]:
    """The seconds that are done after each window, and at last the transcript."""
    async with aclosing(service.hear(audio, bundle, aligner.options, aligner.classes)) as heard:
        while not isinstance(item := await anext(heard), Summary):
            window, result = item
            await asyncio.to_thread(aligner.add, window, result)
            yield window.end / bundle.manifest.audio.sample_rate
    yield await asyncio.to_thread(aligner.finish, item)


async def _events(steps: AsyncGenerator[float | Transcript]) -> AsyncGenerator[Event]:
    async with aclosing(steps):
        while not isinstance(step := await anext(steps), Transcript):
            yield {"type": "progress", "done": step}
    yield {"type": "done", **await asyncio.to_thread(step.to_dict)}
