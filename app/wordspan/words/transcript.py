"""The answer as callers get it. These classes are public, and the schema of `POST /transcribe`."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic import with_config

from wordspan.words.clock import to_seconds
from wordspan.words.word import TimedWord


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


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True, kw_only=True)
class Segment:
    """A run of words up to a sentence's end or a pause."""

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


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True, kw_only=True)
class Transcript:
    """The words of one recording."""

    text: str
    language: str | None
    """ISO 639-1, or null when unknown."""
    model: str
    sample_rate: int
    """The recording's own rate. If it changes midway, the first one."""
    samples: int
    duration: float
    """In seconds."""
    offset: float = 0.0
    """Seconds from the start of the file's timeline to its first sample. Only subtitles add it."""
    words: tuple[Word, ...]
    segments: tuple[Segment, ...]
    warnings: tuple[str, ...]
    """What may be missing, in plain words."""

    def to_dict(self) -> dict[str, Any]:
        """The body that `POST /transcribe` answers with."""
        return to_json(self)


def to_word(word: TimedWord) -> Word:
    return Word(
        word=word.text,
        start_sample=word.start,
        end_sample=word.end,
        start=to_seconds(word.start, word.sample_rate),
        end=to_seconds(word.end, word.sample_rate),
        confidence=round(word.confidence, 4),
        channel=word.channel,
    )


def to_json(item: Word | Transcript) -> dict[str, Any]:
    return asdict(item, dict_factory=_json_object)


def _json_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in fields
        if name != "channel" or value is not None
    }
