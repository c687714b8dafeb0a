"""`POST /transcribe` and `POST /align`, which answer alike."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import with_config

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.formats.layout import Layout
from wordspan.formats.registry import FORMATS, format_named
from wordspan.formats.transcript import Transcript, render
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.result import Progress, Result
from wordspan.pipeline.runner import Report, ignore
from wordspan.pipeline.speakers import REFERENCES
from wordspan.server.errors import error_responses
from wordspan.server.fields import AUDIO, Fields, field_schemas, form_content
from wordspan.server.sse import SendEvent
from wordspan.server.uploads import Upload, UploadReceiver
from wordspan.serving.service import RecordingRequest, Service, best_for

Work = Callable[[Report[Progress]], Awaitable[Result]]


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True)
class RouteOptions:
    """Those that the pipeline's own `Options` leave out."""

    text: str
    """What is said. Its words come back as typed."""
    model: str = ""
    """A served model. Empty means the first that can do the job."""
    stream: bool = False
    """Server-sent events: progress, then the answer."""


SCHEMAS = field_schemas(Options, RouteOptions, Layout)
SCHEMAS["format"] = {"enum": list(FORMATS), "default": "json"}
SCHEMAS[REFERENCES] = {"type": "array", "items": AUDIO, "description": "Each a file or a data URL."}
OUTPUT_NAMES = "format", *field_schemas(Layout)
SHARED_NAMES = (
    "model", "language", "spans", "track", "start_s", "end_s", "speakers", "known_speaker_names",
    REFERENCES, "numbers", "fillers", *OUTPUT_NAMES, "stream",
)  # fmt: skip
TRANSCRIBE_FIELDS = {n: SCHEMAS[n] for n in (*SHARED_NAMES, "channels", "keywords", "punctuation")}
ALIGN_FIELDS = {name: SCHEMAS[name] for name in ("text", *SHARED_NAMES)}
OTHER_CONTENT = {f.media_type: {"schema": {"type": "string"}} for f in FORMATS.values() if f.write}
TRANSCRIBE_REQUEST = {
    "parameters": [{"name": n, "in": "query", "schema": s} for n, s in TRANSCRIBE_FIELDS.items()],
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
            bundle = service.bundle(fields.one("model"), [fields.one("language")])
            work = partial(service.transcribe, _request(upload, bundle, fields))
            return await answer(work, upload, fields)

    @post("/align", openapi_extra=ALIGN_REQUEST)
    async def align(request: Request) -> Response:
        """Time the words of a known text. Those that were not said get a low confidence."""
        async with uploads.receive(request) as upload:
            fields = Fields(upload.fields, ALIGN_FIELDS)
            bundle, text = _ctc_bundle(service, fields), fields.one("text") or ""
            work = partial(service.align, _request(upload, bundle, fields), text)
            return await answer(work, upload, fields)

    async def answer(work: Work, upload: Upload, fields: Fields) -> Response:
        name, layout = fields.one("format") or "json", fields.layout()
        form = format_named(name)
        if fields.flag("stream", default=RouteOptions.stream):
            if form.write:
                raise OptionError("stream needs the format json. /subtitles converts it.", "stream")
            return uploads.event_stream(upload, partial(_send_events, service, work))
        result = await work(ignore)
        await upload.stack.aclose()  # Finished work is answered, even past the drain's deadline.
        if not form.write:
            return await service.offload(lambda: JSONResponse(result.to_transcript().to_dict()))
        text = await service.offload(lambda: render(result.to_transcript(), name, layout))
        return Response(text, media_type=form.content_type)


def _request(upload: Upload, bundle: Bundle, fields: Fields) -> RecordingRequest:
    return RecordingRequest(upload.file, bundle, fields.options(bundle), upload.references)


def _ctc_bundle(service: Service, fields: Fields) -> Bundle:
    if model := fields.one("model"):
        return service.bundle(model)
    if able := [bundle for bundle in service.bundles if bundle.spec.traits.can_align]:
        return best_for(able, [fields.one("language")])
    message = f"Aligning needs a CTC model, and this server has none. Add --model {DEFAULT_MODEL}."
    raise OptionError(message, "model")


async def _send_events(service: Service, work: Work, send: SendEvent) -> None:
    async def report(progress: Progress) -> None:
        total = {"total": max(progress.total_s, progress.done_s)} if progress.total_s else {}
        await send({"type": "progress", "done": progress.done_s} | total)

    result = await work(report)
    body = await service.offload(lambda: result.to_transcript().to_dict())
    await send({"type": "done", **body})
