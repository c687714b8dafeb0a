"""`POST /v1/audio/transcriptions`."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from wordspan.errors import OptionError
from wordspan.options import one_of, true_or_false
from wordspan.pool.service import Done, Progress, Service
from wordspan.server.errors import RequestError, documented
from wordspan.server.fields import Fields
from wordspan.server.openai import formats
from wordspan.server.openai.models import candidates, options, served
from wordspan.server.sse import Event, EventStream
from wordspan.server.transcribe import AUDIO
from wordspan.server.uploads import Intake
from wordspan.track import Said
from wordspan.words.language import identify
from wordspan.words.subtitles import to_srt, to_vtt
from wordspan.words.transcript import Transcript

FORMATS, GRANULARITIES = ("json", "text", "srt", "vtt", "verbose_json"), ("word", "segment")
TEXT: dict[str, Any] = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
OPTIONS = {
    "model": TEXT,
    "language": TEXT,
    "languages[]": TEXTS,
    "keywords[]": TEXTS,
    "response_format": TEXT | {"enum": FORMATS},
    "timestamp_granularities[]": TEXTS | {"items": TEXT | {"enum": GRANULARITIES}},
    "include[]": TEXTS | {"items": TEXT | {"enum": ["logprobs"]}},
    "stream": {"type": "boolean"},
}
WITHOUT_EFFECT = ("prompt", "temperature", "chunking_strategy")
FOR_SPEAKERS = ("known_speaker_names", "known_speaker_references")
KNOWN = (*(name.removesuffix("[]") for name in OPTIONS), *WITHOUT_EFFECT)
FORM = {"type": "object", "required": ["file"], "properties": {"file": AUDIO} | OPTIONS}


@dataclass(frozen=True)
class Wanted:
    """The shape of the answer."""

    format: str
    granularities: Sequence[str]
    logprobs: bool
    stream: bool
    languages: Sequence[str]


def router(service: Service, intake: Intake) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/v1/audio/transcriptions",
        responses=documented(),
        openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": FORM}}}},
    )
    async def create_transcription(request: Request) -> Response:
        """OpenAI's route. Its own model names mean the default model."""
        async with AsyncExitStack() as held:
            upload = await held.enter_async_context(intake.receive(request, raw=False))
            fields = _fields(upload.fields)
            bundle = service.bundle(served(service, fields.one("model")))
            languages = candidates(bundle, fields.one("language"), fields.all("languages"))
            wanted = _wanted(fields, languages)
            work = upload.file, bundle, options(languages, fields.all("keywords"))
            if wanted.stream:
                events = _events(service.follow(*work), wanted)
                return EventStream(events, held.pop_all(), intake.settings.stall_s)
            done = await service.transcribe(*work)
        return await asyncio.to_thread(_answer, done, wanted)

    @routes.post("/v1/audio/translations", include_in_schema=False)
    async def create_translation() -> None:
        message = "Wordspan doesn't translate. /v1/audio/transcriptions gives the words as spoken."
        raise RequestError(400, message, code="unsupported")

    return routes


def _fields(pairs: Sequence[tuple[str, str]]) -> Fields:
    for name, value in pairs:
        if name.startswith(FOR_SPEAKERS) or (name, value) == ("response_format", "diarized_json"):
            message = "Wordspan doesn't tell speakers apart, so it has no diarized_json."
            raise RequestError(400, message, name.partition("[")[0], "unsupported")
    return Fields((pair for pair in pairs if not pair[0].startswith("chunking_strategy[")), KNOWN)


def _wanted(fields: Fields, languages: Sequence[str]) -> Wanted:
    fields.number("temperature", 0, 1)
    form = one_of("response_format", fields.one("response_format") or "json", FORMATS)
    name = "timestamp_granularities"
    granularities = [one_of(name, given, GRANULARITIES) for given in fields.all(name)]
    included = [one_of("include", given, ["logprobs"]) for given in fields.all("include")]
    stream = true_or_false("stream", fields.one("stream"), default=False)
    for option, is_asked, its_formats in [
        (name, "word" in granularities, ["verbose_json"]),
        ("include", bool(included), ["json"]),
        ("stream", stream, ["json", "text"]),
    ]:
        if is_asked and form not in its_formats:
            raise OptionError(f"{option} needs response_format {' or '.join(its_formats)}.", option)
    return Wanted(form, granularities or ["segment"], bool(included), stream, languages)


def _answer(done: Done, wanted: Wanted) -> Response:
    transcript = _in_its_language(done.transcript, wanted)
    match wanted.format:
        case "json":
            body = formats.to_json(transcript, done.said, with_logprobs=wanted.logprobs)
            return JSONResponse(body)
        case "verbose_json":
            return JSONResponse(
                formats.to_verbose_json(transcript, done.said, wanted.granularities)
            )
        case "srt":
            return PlainTextResponse(to_srt(transcript))
        case "vtt":
            return PlainTextResponse(to_vtt(transcript))
    return PlainTextResponse(f"{transcript.text}\n")


def _in_its_language(transcript: Transcript, wanted: Wanted) -> Transcript:
    if len(wanted.languages) < 2:
        return transcript
    return replace(transcript, language=identify(transcript.text, wanted.languages))


async def _events(steps: AsyncGenerator[Progress | Done], wanted: Wanted) -> AsyncGenerator[Event]:
    sent = 0
    async with aclosing(steps):
        while isinstance(step := await anext(steps), Progress):
            # The next window may still add a mark to the last word.
            if (settled := step.track.settled - 1) > sent:
                yield _delta(step.track.words, sent, settled, wanted)
                sent = settled
    if len(step.said) > sent:
        yield _delta(step.said, sent, len(step.said), wanted)
    transcript = _in_its_language(step.transcript, wanted)
    body = await asyncio.to_thread(
        formats.to_json, transcript, step.said, with_logprobs=wanted.logprobs
    )
    del body["usage"]  # Here the SDK knows only a count of tokens.
    yield {"type": "transcript.text.done", **body}


def _delta(said: Sequence[Said], first: int, last: int, wanted: Wanted) -> Event:
    new, before = said[first:last], said[first - 1] if first else None
    event = {"type": "transcript.text.delta", "delta": formats.continuation(new, before)}
    return event | ({"logprobs": formats.logprobs(new, before)} if wanted.logprobs else {})
