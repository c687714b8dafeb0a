"""The result of a transcription. These classes are also the schema of `POST /transcribe`."""

from dataclasses import asdict, dataclass
from typing import Any


class _Documented:
    __pydantic_config__ = {"use_attribute_docstrings": True}  # noqa: RUF012


@dataclass(frozen=True, kw_only=True)
class Word(_Documented):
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


@dataclass(frozen=True, kw_only=True)
class Segment(_Documented):
    """A run of words up to a sentence's end or a pause."""

    text: str
    start_sample: int
    end_sample: int
    start: float
    end: float
    confidence: float
    """The mean of its words' confidences."""
    channel: int | None = None


@dataclass(frozen=True, kw_only=True)
class Transcript(_Documented):
    """Everything that was heard in one recording."""

    text: str
    language: str | None
    """ISO 639-1, or null when unknown."""
    model: str
    sample_rate: int
    """The recording's own rate. If it changes midway, the first one."""
    samples: int
    duration: float
    """In seconds."""
    words: tuple[Word, ...]
    segments: tuple[Segment, ...]
    warnings: tuple[str, ...]
    """What may be missing, in plain words."""

    def to_dict(self) -> dict[str, Any]:
        """The body that `POST /transcribe` answers with."""
        return to_json(self)


def to_json(item: Word | Transcript) -> dict[str, Any]:
    return asdict(item, dict_factory=_json_object)


def _json_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in fields
        if name != "channel" or value is not None
    }
