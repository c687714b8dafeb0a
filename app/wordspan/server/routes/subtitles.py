"""`POST /subtitles`."""

import codecs
import re
from typing import Annotated

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from wordspan.options import one_of
from wordspan.pacing import paced
from wordspan.server.admission import interrupted
from wordspan.server.errors import ErrorBody, RequestError
from wordspan.server.fields import Fields
from wordspan.server.uploads import UploadReceiver
from wordspan.words.alignment.reference import MAX_TEXT_CHARS
from wordspan.words.transcript import Word
from wordspan.words.writers import SUBTITLE_FORMATS

MAX_BODY_MB = 32  # The transcript of twelve hours is about half of this.
TOO_LARGE = f"The transcript is larger than {MAX_BODY_MB} MiB."
MAX_TIME_S, MAX_OBJECTS = 1e7, 350_000  # As many real words would fill the body.
FORMATS, TEXT = list(SUBTITLE_FORMATS), {"schema": {"type": "string"}}
REQUEST_SCHEMA = {
    "parameters": [
        {"name": "format", "in": "query", "schema": {"enum": FORMATS, "default": "srt"}}
    ],
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Transcript"}}},
    },
}
RESPONSES: dict[int | str, dict[str, object]] = {
    200: {"content": {media_type: TEXT for _, media_type in SUBTITLE_FORMATS.values()}},
    400: {"model": ErrorBody, "description": "The body is no transcript, or a bad option"},
    413: {"model": ErrorBody, "description": TOO_LARGE},
}


class _Word(msgspec.Struct, gc=False):
    """`Word`'s fields. Making all the dataclasses at once would hold the GIL for a second."""

    word: str
    start_sample: int
    end_sample: int
    start: float
    end: float
    confidence: float
    channel: int | None = None


class _Body(msgspec.Struct):
    """As much of a `Transcript` as subtitles need.

    msgspec passes over the rest and stops at the first error, where pydantic would hold it all.
    """

    words: list[_Word]
    offset: Annotated[float, msgspec.Meta(ge=0, le=MAX_TIME_S)] = 0.0


def add_routes(api: FastAPI, uploads: UploadReceiver) -> None:
    @api.post(
        "/subtitles", response_class=Response, responses=RESPONSES, openapi_extra=REQUEST_SCHEMA
    )
    async def subtitles(request: Request) -> Response:
        """Send an answer of `/transcribe` or `/align`, edited or not, and get SRT or VTT."""
        given = Fields(request.query_params.multi_items(), ["format"]).one("format")
        write, media_type = SUBTITLE_FORMATS[one_of("format", given or "srt", FORMATS)]
        admission, body = uploads.admission, bytearray()
        async with admission.admit(admission.requests, request):
            async for part in uploads.body(request, MAX_BODY_MB, TOO_LARGE):
                body += part
            async with interrupted(request.receive, ClientDisconnect):
                text = await admission.service.offload(lambda: write(*_parse(body)))
        return Response(text, media_type=media_type)


def _parse(body: bytearray) -> tuple[list[Word], float]:
    """The words and the offset. Empties `body`."""
    if body.count(b"{") > MAX_OBJECTS:
        raise RequestError(413, f"The transcript has more than {MAX_OBJECTS} words and segments.")
    try:
        parsed = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=_Body, strict=False)
    except msgspec.ValidationError as error:
        complaint, _, path = str(error).partition(" - at `$")
        missing = re.findall("missing required field `(.+)`", complaint)
        param = ".".join(re.findall(r"\w+", path) + missing)
        raise _refusal(param, "Field required" if missing else complaint) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _refusal("", f"Invalid JSON: {error}") from None
    body.clear()
    words, latest = list[Word](), dict[int | None, float]()
    parsed.words.reverse()  # Each is freed as it is taken.
    for index in paced(range(len(parsed.words))):
        word = parsed.words.pop()
        if complaint := _complaint(word):
            raise _refusal(f"words.{index}", complaint)
        if word.start < latest.get(word.channel, 0):
            raise _refusal("", f"words.{index} starts earlier than the word before it")
        latest[word.channel] = word.start
        words.append(Word(**msgspec.structs.asdict(word)))
    return words, parsed.offset


def _complaint(word: _Word) -> str:
    if len(word.word) > MAX_TEXT_CHARS:
        return f"a word may have {MAX_TEXT_CHARS} characters at most"
    if not word.word.strip() or word.word.splitlines() != [word.word]:
        return "a word must be one line, and not blank"
    if not 0 <= word.start <= word.end <= MAX_TIME_S:
        return f"start and end must be in order, from 0 to {MAX_TIME_S:.0f} s"
    return ""


def _refusal(param: str, complaint: str) -> RequestError:
    cause = f"{param}: {complaint}" if param else complaint
    message = f"The body is not a transcript as /transcribe gives it. {cause[:300]}."
    return RequestError(400, message, param or None, "invalid_value")
