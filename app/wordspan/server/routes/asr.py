"""`POST /asr` and `POST /detect-language`: whisper-asr-webservice's, for Bazarr and Speakr."""

import asyncio
import os
import re
import shutil
import struct
import tempfile
from dataclasses import replace
from functools import partial
from typing import IO, Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from wordspan.errors import OptionError
from wordspan.formats.layout import Layout
from wordspan.formats.registry import FORMATS
from wordspan.option_set import OptionSet
from wordspan.options import MAX_SPEAKERS, Options
from wordspan.pipeline.result import Result
from wordspan.server.errors import error_responses
from wordspan.server.fields import Fields, form_content, in_query
from wordspan.server.routes.openai import formats
from wordspan.server.routes.openai.models import OpenAIOptions, to_recording
from wordspan.server.routes.openai.transcriptions import FILLERS, JSON, TEXT
from wordspan.server.routes.transcribe import written
from wordspan.server.uploads import Upload, UploadReceiver, needing_disk
from wordspan.server.warning_header import warning_headers
from wordspan.serving.service import Service
from wordspan.text.language_names import language_name
from wordspan.words.records import Segment

AUDIO_FIELD = "audio_file"
PCM_RATE = 16_000
TSV_HEADER = "start\tend\ttext\n"
OUTPUT_FILLERS = FILLERS | {"txt": TEXT, "tsv": replace(TEXT, opening=TSV_HEADER.encode())}


class AudioOptions(OptionSet):
    encode: bool = True
    """`false`: the file is raw PCM, of 16 bits, mono, at 16 kHz."""
    video_file: str = ""
    """Has no effect."""


class AsrOptions(AudioOptions):
    task: Literal["transcribe", "translate"] = "transcribe"
    language: str | None = None
    model: str | None = None
    """A served model."""
    initial_prompt: str = ""
    """Its names and listed terms become keywords."""
    hotwords: str = ""
    """Keywords, between commas."""
    output: Literal["txt", "srt", "vtt", "tsv", "json"] = "txt"
    word_timestamps: bool = False
    """In `json`, each segment has its words."""
    vad_filter: bool = True
    """Has no effect: silence and music give no words in any case."""
    diarize: bool = False
    enable_diarization: bool = False
    """The same as `diarize`."""
    min_speakers: int = Field(default=1, ge=1, le=MAX_SPEAKERS)
    max_speakers: int = Field(default=MAX_SPEAKERS, ge=1, le=MAX_SPEAKERS)
    return_speaker_embeddings: bool = False
    """Has no effect."""

    def to_options(self) -> Options:
        if self.max_speakers < self.min_speakers:
            raise OptionError("max_speakers must be min_speakers at least.", "max_speakers")
        has_speakers = self.diarize or self.enable_diarization
        speakers = f"{self.min_speakers}-{self.max_speakers}" if has_speakers else None
        keywords = re.split(r"[,\n]", self.hotwords)
        own = self.model_dump(include={"language", "task"})
        return Options.parse(own | {"speakers": speakers, "keywords": keywords})


class DetectedLanguage(BaseModel):
    detected_language: str = Field(description="Its name in English, or `unknown`.")
    language_code: str = Field(description="ISO 639-1, or `und`.")
    confidence: float


ASR_FIELDS, DETECTION_FIELDS = AsrOptions.schemas(), AudioOptions.schemas()
BODY = {"requestBody": {"required": True, "content": form_content({}, audio=AUDIO_FIELD)}}


def add_routes(api: FastAPI, service: Service, uploads: UploadReceiver) -> None:
    @api.post(
        "/asr",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}, "application/json": {}}}}
        | error_responses(),
        openapi_extra=BODY | {"parameters": in_query(ASR_FIELDS)},
    )
    async def asr(request: Request) -> Response:
        """whisper-asr-webservice's route."""
        async with uploads.receive(request, field=AUDIO_FIELD) as upload:
            wanted = Fields(upload.fields, ASR_FIELDS).parse(AsrOptions)
            theirs = OpenAIOptions(model=wanted.model, prompt=wanted.initial_prompt)
            recording = to_recording(service, theirs, wanted.to_options(), upload)
            recording = replace(recording, file=await _audio(upload, wanted))

            async def answer() -> Response:
                return await _answer(service, await service.transcribe(recording), wanted)

            return uploads.slow_response(upload, answer, OUTPUT_FILLERS[wanted.output])

    @api.post(
        "/detect-language",
        response_model=DetectedLanguage,
        responses=error_responses(),
        openapi_extra=BODY | {"parameters": in_query(DETECTION_FIELDS)},
    )
    async def detect_language(request: Request) -> Response:
        """whisper-asr-webservice's route. It listens to speech from all over the file."""
        async with uploads.receive(request, field=AUDIO_FIELD) as upload:
            wanted = Fields(upload.fields, DETECTION_FIELDS).parse(AudioOptions)
            file = await _audio(upload, wanted)

            async def answer() -> Response:
                found = await service.detect_language(file)
                name = language_name(found.language).lower() if found.language else "unknown"
                code, confidence = found.language or "und", round(found.confidence, 2)
                body = DetectedLanguage(
                    detected_language=name, language_code=code, confidence=confidence
                )
                return JSONResponse(body.model_dump())

            return uploads.slow_response(upload, answer, JSON)


async def _audio(upload: Upload, wanted: AudioOptions) -> IO[bytes]:
    if wanted.encode:
        return upload.file
    with needing_disk():
        file = upload.stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        await asyncio.to_thread(_copy_as_wav, upload.file, file)
    return file


def _copy_as_wav(pcm: IO[bytes], file: IO[bytes]) -> None:
    size = min(pcm.seek(0, os.SEEK_END) // 2 * 2, 0xFFFF_FF00)
    pcm.seek(0)
    with open(file.fileno(), "wb", closefd=False) as wav:
        wav.write(struct.pack("<4sI4s", b"RIFF", 36 + size, b"WAVE"))
        wav.write(struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, PCM_RATE, 2 * PCM_RATE, 2, 16))
        wav.write(struct.pack("<4sI", b"data", size))
        shutil.copyfileobj(pcm, wav)


async def _answer(service: Service, result: Result, wanted: AsrOptions) -> Response:
    if wanted.output == "json":
        return await asyncio.to_thread(lambda: JSONResponse(_json(result, wanted.word_timestamps)))
    if wanted.output in ("srt", "vtt"):
        kind = FORMATS[wanted.output].content_type
        return await written(service, result, wanted.output, Layout(), kind)
    body = await asyncio.to_thread(partial(_lines, result, wanted.output))
    return Response(body, headers=warning_headers(result.warnings), media_type=TEXT.media_type)


def _lines(result: Result, output: str) -> str:
    """A segment on each, as Whisper writes them."""
    segments = result.to_transcript().segments
    if output == "txt":
        return "".join(f"{_labelled(segment)}\n" for segment in segments)
    rows = (f"{s.start * 1000:.0f}\t{s.end * 1000:.0f}\t{_labelled(s)}\n" for s in segments)
    return TSV_HEADER + "".join(rows)


def _labelled(segment: Segment) -> str:
    return f"{segment.speaker}: {segment.text}" if segment.speaker else segment.text


def _json(result: Result, with_words: bool) -> dict[str, Any]:
    body = formats.verbose_transcription(result, ["segment"]).to_json()
    for theirs, own in zip(body["segments"], result.to_transcript().segments, strict=True):
        if own.speaker:
            theirs["speaker"] = own.speaker
        if with_words:
            theirs["words"] = _words(own, theirs["text"])
    return body | {"language": result.source_language or result.language}


def _words(segment: Segment, text: str) -> list[dict[str, Any]]:
    """Each has the space before it, so that they join to the segment's `text`."""
    words, end = [], 0
    for word in segment.words:
        start, end = end, text.index(word.word, end) + len(word.word)
        times = {"start": word.start, "end": word.end}
        words.append({"word": text[start:end], **times, "probability": word.confidence})
    return words
