"""`POST /subtitles`."""

import asyncio
import codecs
from typing import Annotated, Self

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, ValidationError, model_validator

from wordspan.options import one_of
from wordspan.server.admission import Admission
from wordspan.server.errors import ErrorBody, RequestError, invalid
from wordspan.server.fields import Fields
from wordspan.server.uploads import MIB
from wordspan.words.subtitles import to_srt, to_vtt
from wordspan.words.transcript import Word

MAX_BODY_MB = 32  # The transcript of twelve hours is about half of this.
MAX_TIME_S = 1e7
FORMATS = {
    "srt": (to_srt, "application/x-subrip; charset=utf-8"),
    "vtt": (to_vtt, "text/vtt; charset=utf-8"),
}
REQUEST_SCHEMA = {
    "parameters": [
        {"name": "format", "in": "query", "schema": {"enum": list(FORMATS), "default": "srt"}}
    ],
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Transcript"}}},
    },
}
RESPONSES: dict[int | str, dict[str, object]] = {
    200: {"content": {kind: {"schema": {"type": "string"}} for _, kind in FORMATS.values()}},
    400: {"model": ErrorBody, "description": "The body is no transcript, or a bad option"},
    413: {"model": ErrorBody, "description": f"The body is larger than {MAX_BODY_MB} MiB"},
}


def _checked(word: Word) -> Word:
    if not word.word.strip() or word.word.splitlines() != [word.word]:
        raise ValueError("a word must be one line, and not blank")
    if not 0 <= word.start <= word.end <= MAX_TIME_S:
        raise ValueError(f"start and end must be in order, from 0 to {MAX_TIME_S:.0f} s")
    return word


class _Body(BaseModel):
    """Cues are made from the words alone."""

    words: tuple[Annotated[Word, AfterValidator(_checked)], ...]

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        latest: dict[int | None, float] = {}
        for index, word in enumerate(self.words):
            if word.start < latest.get(word.channel, 0):
                raise ValueError(f"words.{index} starts earlier than the word before it.")
            latest[word.channel] = word.start
        return self


def router(admission: Admission, stall_s: float) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/subtitles", response_class=Response, responses=RESPONSES, openapi_extra=REQUEST_SCHEMA
    )
    async def subtitles(request: Request) -> Response:
        """Send an answer of `/transcribe` or `/align`, edited or not, and get SRT or VTT."""
        given = Fields(request.query_params.multi_items(), ["format"]).one("format")
        write, media_type = FORMATS[one_of("format", given or "srt", list(FORMATS))]
        async with admission.admit(admission.requests):
            body = await _read(request, stall_s)
            text = await asyncio.to_thread(lambda: write(_parse(body)))
        return Response(text, media_type=media_type)

    return routes


async def _read(request: Request, stall_s: float) -> bytearray:
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    chunks = request.stream()
    try:
        async with asyncio.timeout(stall_s):
            while max(declared, len(body)) <= MAX_BODY_MB * MIB:
                if (chunk := await anext(chunks, None)) is None:
                    return body
                body += chunk
    except TimeoutError:
        raise RequestError(408, f"The transcript did not arrive within {stall_s:g} s.") from None
    raise RequestError(413, f"The transcript is larger than {MAX_BODY_MB} MiB.")


def _parse(body: bytearray) -> _Body:
    try:
        return _Body.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        cause = invalid(error).detail
        message = f"The body is not a transcript as /transcribe gives it. {cause.message}"
        raise RequestError(400, message, cause.param, cause.code) from None
