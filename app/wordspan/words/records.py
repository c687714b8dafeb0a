"""Words and segments as callers get them. They are public, and part of an answer's schema."""

from collections.abc import Sequence
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from pydantic import with_config
from pydantic.json_schema import SkipJsonSchema

from wordspan.warnings import TranscriptWarning
from wordspan.words.clock import to_seconds
from wordspan.words.word import TimedWord

HIDDEN = "[hidden]"
OPTIONAL_FIELDS = (
    "channel",
    "speaker",
    "speaker_confidence",
    "source_text",
    "source_language",
    "start",
    "end",
)


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True, kw_only=True)
class Word:
    """A word with its punctuation. `audio[start_sample:end_sample]` is where it was said."""

    word: str
    start_sample: int
    """Counted at the recording's own rate."""
    end_sample: int
    """Exclusive."""
    start: float
    """In seconds, to the millisecond."""
    end: float
    confidence: float
    """From 0 to 1: about the chance that the word is right."""
    channel: int | None = None
    """From 0. Only with `channels=split`."""
    speaker: str | None = None
    """A letter, in the order of first speech, or a known name. Only with `speakers`."""
    speaker_confidence: float | None = None
    """From 0 to 1: about the chance that it is this speaker's, among those that were found."""


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True, kw_only=True)
class Segment:
    """A run of words up to a sentence's end, a pause or another speaker."""

    text: str
    start_sample: int
    end_sample: int
    start: float
    end: float
    confidence: float
    """The mean of its words' confidences."""
    language: str | None = None
    """ISO 639-1, or null when unknown. It differs from the recording's only where that is clear."""
    channel: int | None = None
    speaker: str | None = None
    words: SkipJsonSchema[tuple[Word, ...]] = field(default=(), repr=False, compare=False)
    """In Python only."""


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True, kw_only=True)
class WarningDetail:
    """A warning, for a program to read."""

    code: str
    """Such as `missed_speech`, `low_confidence`, `damaged_audio` or `unheard_text`."""
    start: float | None = None
    """In seconds. Only for a warning that has a place."""
    end: float | None = None
    channel: int | None = None


def to_detail(warning: TranscriptWarning) -> WarningDetail:
    start, end = (None if s is None else round(s, 3) for s in (warning.start_s, warning.end_s))
    return WarningDetail(code=warning.kind.code, start=start, end=end, channel=warning.channel)


def warning_fields(warnings: Sequence[TranscriptWarning]) -> dict[str, Any]:
    """For a message that has them only when there are any."""
    if not warnings:
        return {}
    details = [to_json(to_detail(warning)) for warning in warnings]
    return {"warnings": list(map(str, warnings)), "warning_details": details}


def to_word(word: TimedWord) -> Word:
    return Word(
        word=word.text,
        start_sample=word.start,
        end_sample=word.end,
        start=to_seconds(word.start, word.sample_rate),
        end=to_seconds(word.end, word.sample_rate),
        confidence=round(word.spoken_confidence, 4),
        channel=word.channel,
        speaker=word.speaker,
        speaker_confidence=word.speaker_confidence,
    )


def to_json(record: Any) -> dict[str, Any]:
    """A field that doesn't apply is left out. So are a segment's words."""
    fields = {}
    for name, value in vars(record).items():
        if value is None and name in OPTIONAL_FIELDS:
            continue
        if name == "words" and isinstance(record, Segment):
            continue
        if isinstance(value, tuple):
            value = [to_json(item) if is_dataclass(item) else item for item in value]
        fields[name] = value
    return fields
