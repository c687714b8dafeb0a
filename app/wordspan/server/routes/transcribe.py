"""`POST /transcribe` and `POST /align`, which answer alike."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field, field_validator

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError, one_of
from wordspan.formats.layout import Layout
from wordspan.formats.registry import FORMATS
from wordspan.formats.transcript import Transcript
from wordspan.option_set import OptionSet, Use
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.result import Progress, Result
from wordspan.pipeline.runner import Report, ignore
from wordspan.pipeline.speakers import REFERENCES
from wordspan.server.errors import error_responses
from wordspan.server.fields import AUDIO, REFERENCES_SCHEMA, Fields, form_content, in_query
from wordspan.server.sse import SendEvent
from wordspan.server.uploads import Upload, UploadReceiver
from wordspan.server.warning_header import warning_headers
from wordspan.serving.choice import best_for
from wordspan.serving.offloaded import write_result
from wordspan.serving.service import RecordingRequest, Service

Work = Callable[[Report[Progress]], Awaitable[Result]]


class Output(OptionSet):
    format: Annotated[str, Field(json_schema_extra={"enum": [*FORMATS]})] = "json"
    """Of the answer."""

    @field_validator("format")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        return one_of("format", name.lower(), [*FORMATS])


class RouteOptions(Output):
    """Those that the pipeline's own `Options` leave out."""

    text: Annotated[str, Use.ALIGNMENT] = ""
    """What is said. Its words come back as typed."""
    model: str = ""
    """A served model. Empty means the first that has the language and can do the task."""
    stream: bool = False
    """Server-sent events: progress, then the answer."""


def _schemas(use: Use) -> dict[str, Any]:
    return (
        Options.schemas(use)
        | {REFERENCES: REFERENCES_SCHEMA}
        | RouteOptions.schemas(use)
        | Layout.schemas()
    )


TRANSCRIBE_FIELDS, ALIGN_FIELDS = _schemas(Use.TRANSCRIPTION), _schemas(Use.ALIGNMENT)
OTHER_CONTENT = {f.media_type: {"schema": {"type": "string"}} for f in FORMATS.values() if f.write}
TRANSCRIBE_REQUEST = {
    "parameters": in_query(TRANSCRIBE_FIELDS),
    "requestBody": {
        "required": True,
        "content": form_content(TRANSCRIBE_FIELDS)
        | {"application/octet-stream": {"schema": AUDIO}},
    },
}
ALIGN_REQUEST = {"requestBody": {"required": True, "content": form_content(ALIGN_FIELDS, "text")}}


def add_routes(api: FastAPI, service: Service, uploads: UploadReceiver) -> None:
    post = partial(
        api.post,
        response_model=Transcript,
        responses={200: {"content": OTHER_CONTENT}} | error_responses(),
    )

    @post("/transcribe", openapi_extra=TRANSCRIBE_REQUEST)
    async def transcribe(request: Request) -> Response:
        """Send a form with the audio in `file`, or a raw body with the options in the URL."""
        async with uploads.receive(request) as upload:
            fields = Fields(upload.fields, TRANSCRIBE_FIELDS)
            options, wanted = fields.parse(Options), fields.parse(RouteOptions)
            work = partial(service.transcribe, to_transcribe(service, upload, options, wanted))
            return await answer(work, upload, wanted, fields.parse(Layout))

    @post("/align", openapi_extra=ALIGN_REQUEST)
    async def align(request: Request) -> Response:
        """Time the words of a known text. Those that were not said get a low confidence."""
        async with uploads.receive(request) as upload:
            fields = Fields(upload.fields, ALIGN_FIELDS | TRANSCRIBE_FIELDS)
            options, wanted = fields.parse(Options), fields.parse(RouteOptions)
            work = partial(service.align, to_align(service, upload, options, wanted), wanted.text)
            return await answer(work, upload, wanted, fields.parse(Layout))

    async def answer(work: Work, upload: Upload, wanted: RouteOptions, layout: Layout) -> Response:
        form = FORMATS[wanted.format]
        if wanted.stream:
            if form.write:
                raise OptionError("stream needs the format json. /subtitles converts it.", "stream")
            return uploads.event_stream(upload, partial(_send_events, work))
        result = await work(ignore)
        await upload.stack.aclose()  # Finished work is answered, even past the drain's deadline.
        if not form.write:
            return await asyncio.to_thread(lambda: JSONResponse(result.to_transcript().to_dict()))
        return await written(
            service, result, wanted.format, layout.titled(upload.name), form.content_type
        )


async def written(
    service: Service, result: Result, format: str, layout: Layout, media_type: str
) -> Response:
    """In a format that has no place for warnings."""
    body = await service.offload(partial(write_result, result, format, layout))
    return Response(body, headers=warning_headers(result.warnings), media_type=media_type)


def to_transcribe(
    service: Service, upload: Upload, options: Options, wanted: RouteOptions
) -> RecordingRequest:
    bundle = service.bundle(wanted.model, [options.language], options.task)
    is_named = bool(wanted.model)
    return RecordingRequest(upload.file, bundle, options, upload.references, names_model=is_named)


def to_align(
    service: Service, upload: Upload, options: Options, wanted: RouteOptions
) -> RecordingRequest:
    bundle = _aligner(service, wanted.model, options.language)
    return RecordingRequest(upload.file, bundle, options, upload.references)


def _aligner(service: Service, model: str, language: str | None) -> Bundle:
    if model:
        return service.bundle(model)
    if able := [bundle for bundle in service.bundles if bundle.spec.traits.can_align]:
        return best_for(able, [language])
    message = f"Aligning needs a CTC model, and this server has none. Add --model {DEFAULT_MODEL}."
    raise OptionError(message, "model")


async def _send_events(work: Work, send: SendEvent) -> None:
    async def report(progress: Progress) -> None:
        total = {"total": max(progress.total_s, progress.done_s)} if progress.total_s else {}
        await send({"type": "progress", "done": progress.done_s} | total)

    result = await work(report)
    body = await asyncio.to_thread(lambda: result.to_transcript().to_dict())
    await send({"type": "done", **body})
