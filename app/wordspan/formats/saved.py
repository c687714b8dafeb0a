"""Reading an answer back, which may have been edited, or written by another program."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate
from typing import Annotated, Any

import msgspec

from wordspan.errors import OptionError
from wordspan.formats.document import Document, spells, squeezed
from wordspan.formats.reference import MAX_TEXT_CHARS
from wordspan.options import MAX_NAME_CHARS, MAX_TIME_S, is_name
from wordspan.words import segments
from wordspan.words.records import Segment, WarningDetail, Word
from wordspan.words.word import MODEL_RATE

UNKNOWN_CODE = "other"

Seconds = Annotated[float, msgspec.Meta(ge=0, le=MAX_TIME_S)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
Channel = Annotated[int, msgspec.Meta(ge=0, lt=1 << 16)]


class NotATranscriptError(OptionError):
    """Its option is the path of the value that is wrong."""


class _Word(msgspec.Struct, gc=False):
    word: str
    start: float
    end: float
    start_sample: int | None = None
    end_sample: int | None = None
    confidence: Probability | None = None
    channel: Channel | None = None
    speaker: str | None = None
    speaker_confidence: Probability | None = None


class _Segment(msgspec.Struct, gc=False):
    text: str = ""
    language: str | None = None


class _Detail(msgspec.Struct, gc=False):
    code: str = UNKNOWN_CODE
    start: Seconds | None = None
    end: Seconds | None = None
    channel: Channel | None = None


class Saved(msgspec.Struct):
    """msgspec skips other keys and stops at the first error, where pydantic would hold it all."""

    words: list[_Word]
    text: str = ""
    language: Annotated[str, msgspec.Meta(max_length=100)] | None = None
    source_language: Annotated[str, msgspec.Meta(max_length=100)] | None = None
    model: str = ""
    sample_rate: Annotated[int, msgspec.Meta(gt=0, le=10**7)] = MODEL_RATE
    samples: int | None = None
    duration: Seconds | None = None
    offset: Seconds = 0.0
    segments: list[_Segment] = []
    warnings: list[str] = []
    warning_details: list[_Detail] = []
    source_text: Annotated[str, msgspec.Meta(max_length=2 * MAX_TEXT_CHARS)] | None = None


def decode(json: bytes | bytearray) -> Saved:
    with _refusing():
        return msgspec.json.decode(json, type=Saved, strict=False)


def convert(answer: Mapping[str, Any]) -> Saved:
    with _refusing():
        return msgspec.convert(answer, Saved, strict=False)


def to_document(saved: Saved) -> Document:
    """Takes the words out of `saved`, so that each is freed as it is read."""
    words, latest_s = list[Word](), dict[int | None, float]()
    saved.words.reverse()
    for index in range(len(saved.words)):
        word = saved.words.pop()
        if complaint := _complaint(word):
            raise _refusal(f"words.{index}", complaint)
        if word.start < latest_s.get(word.channel, 0):
            raise _refusal("", f"words.{index} starts earlier than the word before it")
        latest_s[word.channel] = word.start
        words.append(_completed(word, saved.sample_rate))
    facts = saved.language, saved.duration, saved.offset, saved.source_text
    texts = [segment.text for segment in saved.segments]
    return Document(words, saved.text, *facts, Document.name, saved.model, saved.warnings, texts)


def transcript_fields(saved: Saved) -> dict[str, Any]:
    document = to_document(saved)
    duration_s = saved.duration or max((word.end for word in document.words), default=0.0)
    return msgspec.structs.asdict(saved) | {
        "text": document.running_text,
        "samples": _sample_at(duration_s, saved.samples, saved.sample_rate),
        "duration": duration_s,
        "words": tuple(document.words),
        "segments": tuple(_segments(saved, document)),
        "warnings": tuple(saved.warnings),
        "warning_details": _warning_details(saved),
    }


def _warning_details(saved: Saved) -> tuple[WarningDetail, ...]:
    """Where they don't pair up with the sentences, nothing says which belongs to which."""
    details = saved.warning_details
    if len(details) != len(saved.warnings):
        details = [_Detail()] * len(saved.warnings)
    return tuple(WarningDetail(**msgspec.structs.asdict(detail)) for detail in details)


def _segments(saved: Saved, document: Document) -> Iterator[Segment]:
    """Each has the language of the saved one in which it starts, if those are still the words."""
    own = [segment for segment in saved.segments if squeezed(segment.text)]
    ends = list(accumulate(len(squeezed(segment.text)) for segment in own))
    is_kept, chars = spells(document.words, "".join(document.segment_texts)), 0
    for run in document.segments:
        language = own[bisect_right(ends, chars)].language if is_kept else document.language
        chars += sum(len(squeezed(word.word)) for word in run)
        yield segments.to_segment(run, language)


def _completed(word: _Word, sample_rate: int) -> Word:
    start_sample = _sample_at(word.start, word.start_sample, sample_rate)
    return Word(
        word=word.word.strip(),
        start_sample=start_sample,
        end_sample=max(_sample_at(word.end, word.end_sample, sample_rate), start_sample),
        start=word.start,
        end=word.end,
        confidence=1.0 if word.confidence is None else word.confidence,
        channel=word.channel,
        speaker=word.speaker,
        speaker_confidence=word.speaker_confidence if word.speaker else None,
    )


def _sample_at(seconds: float, saved: int | None, sample_rate: int) -> int:
    """The saved one is finer than a millisecond. But people edit the seconds, and so those win."""
    sample = round(seconds * sample_rate)
    if saved is None or saved < 0 or abs(saved - sample) > sample_rate // 1000:
        return sample
    return saved


def _complaint(word: _Word) -> str:
    if len(word.word) > MAX_TEXT_CHARS:
        return f"a word may have {MAX_TEXT_CHARS} characters at most"
    if not word.word.strip() or word.word.splitlines() != [word.word]:
        return "a word must be one line, and not blank"
    if not 0 <= word.start <= word.end <= MAX_TIME_S:
        return f"start and end must be in order, from 0 to {MAX_TIME_S:.0f} s"
    if word.speaker is not None and not is_name(word.speaker):
        return f"a speaker must be one line of 1 to {MAX_NAME_CHARS} characters"
    return ""


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        complaint, _, path = str(error).partition(" - at `$")
        missing = re.findall("missing required field `(.+)`", complaint)
        param = ".".join(re.findall(r"\w+", path) + missing)
        raise _refusal(param, "Field required" if missing else complaint) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _refusal("", f"Invalid JSON: {error}") from None


def _refusal(param: str, complaint: str) -> NotATranscriptError:
    cause = f"{param}: {complaint}" if param else complaint
    message = f"This is not a transcript as /transcribe gives it. {cause[:300]}."
    return NotATranscriptError(message, param or None)
