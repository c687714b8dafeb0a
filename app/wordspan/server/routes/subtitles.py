"""`POST /subtitles`."""

import asyncio
import codecs
from typing import Annotated, Self

from fastapi import FastAPI, Request, Response
from pydantic import AfterValidator, BaseModel, Field, model_validator

from wordspan.options import one_of
from wordspan.server.errors import ErrorBody, RequestError, validating
from wordspan.server.fields import Fields
from wordspan.server.uploads import UploadReceiver
from wordspan.words.transcript import Word
from wordspan.words.writers import SUBTITLE_FORMATS

MAX_BODY_MB = 32  # The transcript of twelve hours is about half of this.
TOO_LARGE = f"The transcript is larger than {MAX_BODY_MB} MiB."
MAX_TIME_S = 1e7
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


def _checked(word: Word) -> Word:
    if not word.word.strip() or word.word.splitlines() != [word.word]:
        raise ValueError("a word must be one line, and not blank")
    if not 0 <= word.start <= word.end <= MAX_TIME_S:
        raise ValueError(f"start and end must be in order, from 0 to {MAX_TIME_S:.0f} s")
    return word


class _Body(BaseModel):
    """As much of a `Transcript` as subtitles need."""

    words: tuple[Annotated[Word, AfterValidator(_checked)], ...]
    offset: float = Field(0.0, ge=0, le=MAX_TIME_S)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        latest: dict[int | None, float] = {}
        for index, word in enumerate(self.words):
            if word.start < latest.get(word.channel, 0):
                raise ValueError(f"words.{index} starts earlier than the word before it.")
            latest[word.channel] = word.start
        return self


def add_routes(api: FastAPI, uploads: UploadReceiver) -> None:
    @api.post(
        "/subtitles", response_class=Response, responses=RESPONSES, openapi_extra=REQUEST_SCHEMA
    )
    async def subtitles(request: Request) -> Response:
        """Send an answer of `/transcribe` or `/align`, edited or not, and get SRT or VTT."""
        given = Fields(request.query_params.multi_items(), ["format"]).one("format")
        write, media_type = SUBTITLE_FORMATS[one_of("format", given or "srt", FORMATS)]
        async with uploads.admission.admit(uploads.admission.requests):
            body = b"".join([part async for part in uploads.body(request, MAX_BODY_MB, TOO_LARGE)])
            transcript = await asyncio.to_thread(_parse, body)
            text = await asyncio.to_thread(write, transcript.words, transcript.offset)
        return Response(text, media_type=media_type)


def _parse(body: bytes) -> _Body:
    try:
        with validating():
            return _Body.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except RequestError as error:
        message = f"The body is not a transcript as /transcribe gives it. {error.detail.message}"
        raise RequestError(400, message, error.detail.param, error.detail.code) from None
