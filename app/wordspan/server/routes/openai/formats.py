"""A result in the shapes that OpenAI gives it. These classes are also the routes' schemas."""

import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, Field

from wordspan.pipeline.result import Result
from wordspan.text.characters import strip_punctuation
from wordspan.text.language_names import language_name
from wordspan.warnings import TranscriptWarning
from wordspan.words.records import WarningDetail, to_word, warning_fields
from wordspan.words.tokens import Token
from wordspan.words.word import TimedWord, running_text

LEAST_LOG_PROB = -100.0  # JSON has no infinity.
SEEK_PER_S = 100  # Whisper counts mel frames.
WARNINGS = "What may be missing. Not OpenAI's, but a client must be able to learn of it."


class Body(BaseModel):
    def to_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Language(BaseModel):
    code: str


class Usage(BaseModel):
    type: Literal["duration"] = "duration"
    seconds: int


class Logprob(BaseModel):
    token: str
    logprob: float
    bytes: list[int]


class Transcription(Body):
    text: str
    languages: list[Language] | None = None
    usage: Usage | None = None
    warnings: list[str] | None = Field(default=None, description=WARNINGS)
    warning_details: list[WarningDetail] | None = None
    logprobs: list[Logprob] | None = None


class TranscriptionWord(BaseModel):
    word: str
    start: float
    end: float


class TranscriptionSegment(BaseModel):
    id: int
    seek: int
    start: float
    end: float
    text: str
    tokens: list[int]
    temperature: float = 0.0
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float = Field(description="The chance that not one of its words was said.")


class VerboseTranscription(Body):
    task: Literal["transcribe", "translate"] = "transcribe"
    language: str
    duration: float
    text: str
    segments: list[TranscriptionSegment] | None = None
    words: list[TranscriptionWord] | None = None
    usage: Usage
    warnings: list[str] | None = Field(default=None, description=WARNINGS)
    warning_details: list[WarningDetail] | None = None


class DiarizedSegment(BaseModel):
    type: Literal["transcript.text.segment"] = "transcript.text.segment"
    id: str
    start: float
    end: float
    speaker: str
    text: str


class DiarizedTranscription(Body):
    task: Literal["transcribe"] = "transcribe"
    duration: float
    text: str
    segments: list[DiarizedSegment]
    usage: Usage
    warnings: list[str] | None = Field(default=None, description=WARNINGS)
    warning_details: list[WarningDetail] | None = None


class Delta(Body):
    delta: str
    logprobs: list[Logprob] | None = None


def transcription(
    words: Sequence[TimedWord],
    language: str | None,
    duration_s: float,
    warnings: Sequence[TranscriptWarning],
    *,
    logprobs: bool,
) -> Transcription:
    return Transcription(
        text=_continuation(words),
        languages=[Language(code=language)] if language else None,
        usage=Usage(seconds=math.ceil(duration_s)),
        **warning_fields(warnings),
        logprobs=list(_logprobs(words)) if logprobs else None,
    )


def verbose_transcription(result: Result, granularities: Collection[str]) -> VerboseTranscription:
    return VerboseTranscription(
        task="translate" if result.source_language else "transcribe",
        language=language_name(result.language).lower() if result.language else "",
        duration=result.duration_s,
        text=result.text,
        segments=list(_segments(result)) if "segment" in granularities else None,
        words=list(_words(result)) if "word" in granularities else None,
        usage=Usage(seconds=math.ceil(result.duration_s)),
        **warning_fields(result.warnings),
    )


def diarized_transcription(result: Result) -> DiarizedTranscription:
    segments = enumerate(result.to_transcript().segments)
    return DiarizedTranscription(
        duration=result.duration_s,
        text=result.text,
        segments=[
            DiarizedSegment(
                id=f"seg_{i}", start=s.start, end=s.end, speaker=s.speaker or "", text=s.text
            )
            for i, s in segments
        ],
        usage=Usage(seconds=math.ceil(result.duration_s)),
        **warning_fields(result.warnings),
    )


def delta(words: Sequence[TimedWord], before: Sequence[TimedWord], *, logprobs: bool) -> Delta:
    tokens = list(_logprobs(words, before[-1:])) if logprobs else None
    return Delta(delta=_continuation(words, before[-1:]), logprobs=tokens)


def _continuation(words: Sequence[TimedWord], last: Sequence[TimedWord] = ()) -> str:
    """What the words add to a text that ends with `last`, which is one word or none."""
    return running_text([*last, *words])[sum(len(word.text) for word in last) :]


def _logprobs(words: Sequence[TimedWord], last: Sequence[TimedWord] = ()) -> Iterator[Logprob]:
    """The tokens, which join to the words' continuation."""
    for word in words:
        space, last = _continuation([word], last).removesuffix(word.text), [word]
        for index, token in enumerate(word.tokens):
            text = ("" if index else space) + token.text.strip()
            yield Logprob(token=text, logprob=_log_prob(token), bytes=[*text.encode()])


def _words(result: Result) -> Iterator[TranscriptionWord]:
    for word in map(to_word, result.words):
        yield TranscriptionWord(word=strip_punctuation(word.word), start=word.start, end=word.end)


def _segments(result: Result) -> Iterator[TranscriptionSegment]:
    for index, timed in enumerate(result.segments):
        segment = timed.to_segment()
        utf8 = segment.text.encode()
        tokens = [token for word in timed.words for token in word.tokens]
        last = result.segments[index - 1].words[-1:]
        yield TranscriptionSegment(
            id=index,
            seek=round(segment.start * SEEK_PER_S),
            start=segment.start,
            end=segment.end,
            text=_continuation(timed.words, last) if index else f" {segment.text}",
            tokens=[token.id for token in tokens],
            avg_logprob=round(fmean(map(_log_prob, tokens)), 6),
            compression_ratio=round(len(utf8) / len(zlib.compress(utf8)), 6),
            no_speech_prob=round(math.prod(1 - word.confidence for word in segment.words), 6),
        )


def _log_prob(token: Token) -> float:
    return round(max(token.log_prob / token.count, LEAST_LOG_PROB), 6)
