"""`POST /v1/audio/transcriptions`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from wordspan.errors import OptionError
from wordspan.options import Options, one_of, parse_options, parse_track
from wordspan.pipeline.result import Result
from wordspan.pipeline.runner import ignore
from wordspan.pipeline.speakers import REFERENCES
from wordspan.server.errors import RequestError, error_responses
from wordspan.server.fields import Fields, field_schemas, form_content
from wordspan.server.routes.openai import formats
from wordspan.server.routes.openai.models import read_options
from wordspan.server.routes.transcribe import SCHEMAS, Work
from wordspan.server.slow_response import Filler
from wordspan.server.sse import SendEvent
from wordspan.server.uploads import Upload, UploadReceiver
from wordspan.serving.service import RecordingRequest, Service
from wordspan.words.word import TimedWord

Format = Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"]
Granularity = Literal["word", "segment"]
Include = Literal["logprobs"]


@dataclass(frozen=True)
class ResponseOptions:
    response_format: Format = "json"
    timestamp_granularities: Sequence[Granularity] = ("segment",)
    include: Sequence[Include] = ()
    stream: bool = False


FOR_SPEAKERS = "speakers", "known_speaker_names", REFERENCES
OWN_NAMES = "model", "language", "languages", "keywords", "track", *FOR_SPEAKERS
FIELDS = {name: SCHEMAS[name] for name in OWN_NAMES}
FIELDS |= field_schemas(ResponseOptions)
FIELDS["prompt"] = {"type": "string", "description": "Its names and listed terms become keywords."}
FORM = {name + "[]" * (schema.get("type") == "array"): schema for name, schema in FIELDS.items()}
WITHOUT_EFFECT = ("temperature", "chunking_strategy")
JSON, TEXT = Filler("application/json"), Filler("text/plain")
FILLERS = {"json": JSON, "verbose_json": JSON, "diarized_json": JSON, "text": TEXT, "srt": TEXT}
FILLERS["vtt"] = replace(TEXT, opening=b"WEBVTT\n\n")
OTHER_CONTENT = {
    kind: {"schema": {"type": "string"}} for kind in ("text/plain", "text/event-stream")
}


def add_routes(api: FastAPI, service: Service, uploads: UploadReceiver) -> None:
    @api.post(
        "/v1/audio/transcriptions",
        response_model=formats.Transcription
        | formats.VerboseTranscription
        | formats.DiarizedTranscription,
        responses={200: {"content": OTHER_CONTENT}} | error_responses(),
        openapi_extra={"requestBody": {"required": True, "content": form_content(FORM)}},
    )
    async def create_transcription(request: Request) -> Response:
        """OpenAI's route. Its own model names mean the default model."""
        async with uploads.receive(request, raw=False) as upload:
            fields = _fields(upload.fields)
            given = fields.one("language"), fields.all("languages"), fields.all("keywords")
            bundle, options = read_options(
                service, fields.one("model"), *given, fields.one("prompt")
            )
            options = replace(options, track=parse_track(fields.one("track")))
            wanted = _response_options(fields)
            options = _with_speakers(options, fields, upload, wanted.response_format)
            recording = RecordingRequest(upload.file, bundle, options, upload.references)
            work = partial(service.transcribe, recording)
            if wanted.stream:
                return uploads.event_stream(upload, partial(_send_events, service, work, wanted))

            async def answer() -> Response:
                return await service.offload(partial(_answer, await work(ignore), wanted))

            return uploads.slow_response(upload, answer, FILLERS[wanted.response_format])

    @api.post("/v1/audio/translations", include_in_schema=False)
    async def create_translation() -> None:
        message = "Wordspan doesn't translate. /v1/audio/transcriptions gives the words as spoken."
        raise RequestError(400, message, code="unsupported")


def _fields(pairs: Sequence[tuple[str, str]]) -> Fields:
    flat = (pair for pair in pairs if not pair[0].startswith("chunking_strategy["))
    return Fields(flat, (*FIELDS, *WITHOUT_EFFECT))


def _with_speakers(options: Options, fields: Fields, upload: Upload, form: Format) -> Options:
    speakers, names = fields.one("speakers"), fields.all("known_speaker_names")
    if form == "diarized_json":
        given = parse_options((), speakers=speakers or "auto", known_speaker_names=names)
        return replace(
            options, speakers=given.speakers, known_speaker_names=given.known_speaker_names
        )
    for name, value in zip(FOR_SPEAKERS, (speakers, names, upload.references), strict=True):
        if value:
            raise OptionError(f"{name} needs response_format diarized_json.", name)
    return options


def _response_options(fields: Fields) -> ResponseOptions:
    fields.number("temperature", 0, 1)
    default, name = ResponseOptions(), "timestamp_granularities"
    given = fields.one("response_format") or default.response_format
    form: Format = one_of("response_format", given, get_args(Format))
    granularities = [one_of(name, given, get_args(Granularity)) for given in fields.all(name)]
    include = [one_of("include", given, get_args(Include)) for given in fields.all("include")]
    stream = fields.flag("stream", default=default.stream)
    for option, is_asked, its_formats in [
        (name, "word" in granularities, ["verbose_json"]),
        ("include", bool(include), ["json"]),
        ("stream", stream, ["json", "text", "diarized_json"]),
    ]:
        if is_asked and form not in its_formats:
            raise OptionError(f"{option} needs response_format {' or '.join(its_formats)}.", option)
    return ResponseOptions(form, granularities or default.timestamp_granularities, include, stream)


def _answer(result: Result, wanted: ResponseOptions) -> Response:
    match wanted.response_format:
        case "json":
            return JSONResponse(_transcription(result, wanted).to_json())
        case "verbose_json":
            body = formats.verbose_transcription(result, wanted.timestamp_granularities)
            return JSONResponse(body.to_json())
        case "diarized_json":
            return JSONResponse(formats.diarized_transcription(result).to_json())
    return PlainTextResponse(result.to_transcript().render(wanted.response_format))


def _transcription(result: Result, wanted: ResponseOptions) -> formats.Transcription:
    facts = result.language, result.duration_s, result.warnings
    return formats.transcription(result.words, *facts, logprobs=bool(wanted.include))


async def _send_events(
    service: Service, work: Work, wanted: ResponseOptions, send: SendEvent
) -> None:
    sent: list[TimedWord] = []

    async def send_delta(words: Sequence[TimedWord], **more: str) -> None:
        if words:
            delta = formats.delta(words, sent, logprobs=bool(wanted.include))
            sent.extend(words)
            await send({"type": "transcript.text.delta", **delta.to_json(), **more})

    result = await work(lambda progress: send_delta(progress.words))
    if wanted.response_format == "diarized_json":
        diarized = await service.offload(partial(formats.diarized_transcription, result))
        for words, segment in zip(result.segments, diarized.segments, strict=True):
            await send_delta(words, segment_id=segment.id)
            await send(segment.model_dump())
    await send_delta(result.words[len(sent) :])
    body = await service.offload(lambda: _transcription(result, wanted).to_json())
    del body["usage"]  # Here the SDK knows only a count of tokens.
    await send({"type": "transcript.text.done", **body})
