"""`POST /subtitles`."""

import json
from collections.abc import Sequence
from functools import partial

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from wordspan.editing.edits import Edits
from wordspan.formats.layout import Layout
from wordspan.formats.registry import FORMATS
from wordspan.server.admission import interrupted
from wordspan.server.errors import ErrorBody, RequestError
from wordspan.server.fields import Fields, in_query
from wordspan.server.routes.transcribe import OTHER_CONTENT, Output
from wordspan.server.uploads import MAX_TRANSCRIPT_MB, UploadReceiver
from wordspan.server.warning_header import warning_headers
from wordspan.serving.offloaded import Converted, convert_saved

HIDDEN_HEADER, NEAR_MISSES_HEADER = "x-wordspan-hidden", "x-wordspan-near-misses"
MAX_NEAR_MISSES = 100
TOO_LARGE = f"The transcript is larger than {MAX_TRANSCRIPT_MB} MiB."
MAX_OBJECTS = 350_000  # As many real words would fill the body.
DEFAULT_FORMAT = "srt"
QUERY = Output.schemas() | Layout.schemas() | Edits.schemas()
QUERY["format"]["default"] = DEFAULT_FORMAT
REQUEST_SCHEMA = {
    "parameters": in_query(QUERY),
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Transcript"}}},
    },
}
RESPONSES: dict[int | str, dict[str, object]] = {
    200: {"content": OTHER_CONTENT},
    400: {"model": ErrorBody, "description": "The body is no transcript, or a bad option"},
    413: {"model": ErrorBody, "description": TOO_LARGE},
}


def add_routes(api: FastAPI, uploads: UploadReceiver) -> None:
    @api.post(
        "/subtitles", response_class=Response, responses=RESPONSES, openapi_extra=REQUEST_SCHEMA
    )
    async def subtitles(request: Request) -> Response:
        """Send an answer, edited or not, or any `words` with `start` and `end`. Get any format."""
        fields = Fields(request.query_params.multi_items(), QUERY)
        name = Output.parse({"format": DEFAULT_FORMAT} | fields.given(Output)).format
        layout, edits, admission = fields.parse(Layout), fields.parse(Edits), uploads.admission
        async with admission.admit(admission.requests, request):
            convert = partial(convert_saved, await _read(request, uploads), name, layout, edits)
            async with interrupted(request.receive, ClientDisconnect):
                return converted_response(await admission.service.offload(convert), name)


def converted_response(converted: Converted, format: str) -> Response:
    form = FORMATS[format]
    headers = warning_headers(converted.warnings if form.write else ())
    headers |= hidden_headers(converted.counts)
    if converted.counts:
        headers[NEAR_MISSES_HEADER] = json.dumps(converted.near_misses_s[:MAX_NEAR_MISSES])
    return Response(converted.body, headers=headers, media_type=form.content_type)


def hidden_headers(counts: Sequence[int]) -> dict[str, str]:
    """How often each phrase was found. The phrases themselves must not come back."""
    return {HIDDEN_HEADER: json.dumps(counts, separators=(",", ":"))} if counts else {}


async def _read(request: Request, uploads: UploadReceiver) -> bytes:
    parts = [part async for part in uploads.body(request, MAX_TRANSCRIPT_MB, TOO_LARGE)]
    body = b"".join(parts)
    if body.count(b"{") > MAX_OBJECTS:
        raise RequestError(413, f"The transcript has more than {MAX_OBJECTS} words and segments.")
    return body
