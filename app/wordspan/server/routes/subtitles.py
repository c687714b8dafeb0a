"""`POST /subtitles`."""

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from wordspan.formats import saved
from wordspan.formats.layout import Layout
from wordspan.formats.registry import format_named
from wordspan.formats.transcript import Transcript, render
from wordspan.server.admission import interrupted
from wordspan.server.errors import ErrorBody, RequestError
from wordspan.server.fields import Fields, in_query
from wordspan.server.routes.transcribe import OTHER_CONTENT, Output
from wordspan.server.uploads import UploadReceiver
from wordspan.text.decoding import decode_text

MAX_BODY_MB = 32  # The transcript of twelve hours is about half of this.
TOO_LARGE = f"The transcript is larger than {MAX_BODY_MB} MiB."
MAX_OBJECTS = 350_000  # As many real words would fill the body.
DEFAULT_FORMAT = "srt"
QUERY = Output.schemas()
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
        layout = Output.parse({"format": DEFAULT_FORMAT} | fields.given(Output))
        name = layout.format
        form, admission, body = format_named(name), uploads.admission, bytearray()
        async with admission.admit(admission.requests, request):
            async for part in uploads.body(request, MAX_BODY_MB, TOO_LARGE):
                body += part
            async with interrupted(request.receive, ClientDisconnect):
                text = await admission.service.offload(lambda: _converted(body, name, layout))
        return Response(text, media_type=form.content_type)


def _converted(body: bytearray, name: str, layout: Layout) -> str:
    """Empties `body`."""
    if body.count(b"{") > MAX_OBJECTS:
        raise RequestError(413, f"The transcript has more than {MAX_OBJECTS} words and segments.")
    answer = saved.decode(decode_text(body, "The transcript").encode())
    body.clear()
    if write := format_named(name).write:
        return write(saved.to_document(answer), layout)
    return render(Transcript(**saved.transcript_fields(answer)), name, layout)
