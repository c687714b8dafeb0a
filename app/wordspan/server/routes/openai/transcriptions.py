"""`POST /v1/audio/transcriptions` and `POST /v1/audio/translations`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from wordspan.errors import OptionError
from wordspan.formats.layout import Layout
from wordspan.option_set import OptionSet, Use
from wordspan.options import Options
from wordspan.pipeline.finisher import words_of
from wordspan.pipeline.result import Result
from wordspan.pipeline.runner import ignore
from wordspan.pipeline.speakers import REFERENCES
from wordspan.server.errors import error_responses
from wordspan.server.fields import REFERENCES_SCHEMA, Fields, form_content
from wordspan.server.routes.openai import formats
from wordspan.server.routes.openai.models import OpenAIOptions, to_recording
from wordspan.server.routes.transcribe import Work, written
from wordspan.server.slow_response import Filler
from wordspan.server.sse import SendEvent
from wordspan.server.uploads import Upload, UploadReceiver
from wordspan.serving.service import Service
from wordspan.words.word import TimedWord

Format = Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"]


class ResponseOptions(OptionSet):
    response_format: Format = "json"
    timestamp_granularities: tuple[Literal["word", "segment"], ...] = ("segment",)
    include: tuple[Literal["logprobs"], ...] = ()
    stream: bool = False
    temperature: float = Field(default=0, ge=0, le=1)
    """Has no effect."""
    chunking_strategy: str = ""
    """Has no effect."""
    vad_filter: bool = True
    """Has no effect: silence and music give no words in any case."""


FIELDS = OpenAIOptions.schemas() | Options.schemas(Use.TRANSCRIPTION) | ResponseOptions.schemas()
FIELDS[REFERENCES] = REFERENCES_SCHEMA
del FIELDS["channels"]  # OpenAI's answers have no place for a channel.
FORM = {name + "[]" * (schema.get("type") == "array"): schema for name, schema in FIELDS.items()}
JSON, TEXT = Filler("application/json"), Filler("text/plain")
FILLERS = {"json": JSON, "verbose_json": JSON, "diarized_json": JSON, "text": TEXT, "srt": TEXT}
FILLERS["vtt"] = replace(TEXT, opening=b"WEBVTT\n\n")
OTHER_CONTENT = {
    kind: {"schema": {"type": "string"}} for kind in ("text/plain", "text/event-stream")
}


def add_routes(api: FastAPI, service: Service, uploads: UploadReceiver) -> None:
    post = partial(
        api.post,
        response_model=formats.Transcription
        | formats.VerboseTranscription
        | formats.DiarizedTranscription,
        responses={200: {"content": OTHER_CONTENT}} | error_responses(),
        openapi_extra={"requestBody": {"required": True, "content": form_content(FORM)}},
    )

    @post("/v1/audio/transcriptions")
    async def create_transcription(request: Request) -> Response:
        """OpenAI's route. Its own model names mean the default model."""
        return await create(request)

    @post("/v1/audio/translations")
    async def create_translation(request: Request) -> Response:
        """The same, into English. Its own model names mean the first that can translate."""
        return await create(request, ("task", "translate"))

    async def create(request: Request, *implied: tuple[str, str]) -> Response:
        async with uploads.receive(request, raw=False) as upload:
            fields = _fields([*upload.fields, *implied])
            wanted, options = fields.parse(ResponseOptions), fields.parse(Options)
            _check_format(wanted, options, upload)
            if wanted.response_format == "diarized_json":
                options = options.model_copy(update={"speakers": options.speakers or "auto"})
            recording = to_recording(service, fields.parse(OpenAIOptions), options, upload)
            work = partial(service.transcribe, recording)
            if wanted.stream:
                return uploads.event_stream(upload, partial(_send_events, work, wanted))

            async def answer() -> Response:
                return await _answer(service, await work(ignore), wanted)

            return uploads.slow_response(upload, answer, FILLERS[wanted.response_format])


def _fields(pairs: Sequence[tuple[str, str]]) -> Fields:
    flat = (pair for pair in pairs if not pair[0].startswith("chunking_strategy["))
    return Fields(flat, FIELDS)


def _check_format(wanted: ResponseOptions, options: Options, upload: Upload) -> None:
    """Refuses what the format has no place for."""
    needs = [
        ("timestamp_granularities", "word" in wanted.timestamp_granularities, ["verbose_json"]),
        ("include", wanted.include, ["json"]),
        ("stream", wanted.stream, ["json", "text", "diarized_json"]),
        ("speakers", options.speakers, ["diarized_json"]),
        ("known_speaker_names", options.known_speaker_names, ["diarized_json"]),
        (REFERENCES, upload.references, ["diarized_json"]),
    ]
    for option, is_asked, its_formats in needs:
        if is_asked and wanted.response_format not in its_formats:
            raise OptionError(f"{option} needs response_format {' or '.join(its_formats)}.", option)


async def _answer(service: Service, result: Result, wanted: ResponseOptions) -> Response:
    if FILLERS[wanted.response_format] is JSON:
        return await asyncio.to_thread(lambda: JSONResponse(_body(result, wanted).to_json()))
    return await written(service, result, wanted.response_format, Layout(), TEXT.media_type)


def _body(result: Result, wanted: ResponseOptions) -> formats.Body:
    match wanted.response_format:
        case "verbose_json":
            return formats.verbose_transcription(result, wanted.timestamp_granularities)
        case "diarized_json":
            return formats.diarized_transcription(result)
    return _transcription(result, wanted)


def _transcription(result: Result, wanted: ResponseOptions) -> formats.Transcription:
    facts = result.language, result.duration_s, result.warnings
    return formats.transcription(result.words, *facts, logprobs=bool(wanted.include))


async def _send_events(work: Work, wanted: ResponseOptions, send: SendEvent) -> None:
    sent: list[TimedWord] = []

    async def send_delta(words: Sequence[TimedWord], **more: str) -> None:
        if words:
            delta = formats.delta(words, sent, logprobs=bool(wanted.include))
            sent.extend(words)
            await send({"type": "transcript.text.delta", **delta.to_json(), **more})

    result = await work(lambda progress: send_delta(words_of(progress.segments)))
    if wanted.response_format == "diarized_json":
        diarized = await asyncio.to_thread(partial(formats.diarized_transcription, result))
        for timed, segment in zip(result.segments, diarized.segments, strict=True):
            await send_delta(timed.words, segment_id=segment.id)
            await send(segment.model_dump())
    await send_delta(result.words[len(sent) :])
    body = await asyncio.to_thread(lambda: _transcription(result, wanted).to_json())
    del body["usage"]  # Here the SDK knows only a count of tokens.
    await send({"type": "transcript.text.done", **body})
