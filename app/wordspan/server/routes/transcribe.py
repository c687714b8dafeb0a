"""`POST /transcribe` and `POST /align`, which answer alike."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import with_config

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.result import Progress, Result
from wordspan.pipeline.runner import Report, ignore
from wordspan.server.errors import error_responses
from wordspan.server.fields import AUDIO, Fields, field_schemas, form_content
from wordspan.server.sse import SendEvent
from wordspan.server.uploads import Upload, UploadReceiver
from wordspan.serving.service import Service, best_for
from wordspan.words.transcript import Transcript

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


SCHEMAS = field_schemas(Options, RouteOptions)
TRANSCRIBE_FIELDS, ALIGN_FIELDS = (
    {name: SCHEMAS[name] for name in names}
    for names in (
        ("model", "language", "spans", "channels", "keywords", "punctuation", "track", "stream"),
        ("text", "model", "language", "spans", "track", "stream"),
    )
)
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
    post = partial(api.post, response_model=Transcript, responses=error_responses())

    @post("/transcribe", openapi_extra=TRANSCRIBE_REQUEST)
    async def transcribe(request: Request) -> Response:
        """Send a form with the audio in `file`, or a raw body with the options in the URL."""
        async with uploads.receive(request) as upload:
            fields = Fields(upload.fields, TRANSCRIBE_FIELDS)
            bundle = service.bundle(fields.one("model"), [fields.one("language")])
            work = partial(service.transcribe, upload.file, bundle, fields.options(bundle))
            return await answer(work, upload, fields)

    @post("/align", openapi_extra=ALIGN_REQUEST)
    async def align(request: Request) -> Response:
        """Time the words of a known text. Those that were not said get a low confidence."""
        async with uploads.receive(request) as upload:
            fields = Fields(upload.fields, ALIGN_FIELDS)
            bundle, text = _ctc_bundle(service, fields), fields.one("text") or ""
            work = partial(service.align, upload.file, text, bundle, fields.options(bundle))
            return await answer(work, upload, fields)

    async def answer(work: Work, upload: Upload, fields: Fields) -> Response:
        if fields.flag("stream", default=RouteOptions.stream):
            return uploads.event_stream(upload, partial(_send_events, service, work))
        result = await work(ignore)
        await upload.stack.aclose()  # Finished work is answered, even past the drain's deadline.
        return await service.offload(lambda: JSONResponse(result.to_transcript().to_dict()))


def _ctc_bundle(service: Service, fields: Fields) -> Bundle:
    if model := fields.one("model"):
        return service.bundle(model)
    if able := [bundle for bundle in service.bundles if bundle.spec.is_ctc]:
        return best_for(able, [fields.one("language")])
    message = f"Aligning needs a CTC model, and this server has none. Add --model {DEFAULT_MODEL}."
    raise OptionError(message, "model")


async def _send_events(service: Service, work: Work, send: SendEvent) -> None:
    result = await work(lambda progress: send({"type": "progress", "done": progress.done_s}))
    body = await service.offload(lambda: result.to_transcript().to_dict())
    await send({"type": "done", **body})
