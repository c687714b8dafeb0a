"""The options of one transcription, the same on every way in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar, cast, get_args

from wordspan.errors import OptionError
from wordspan.words.language import NAMES, to_code

Spans = Literal["refined", "frames"]
Channels = Literal["mix", "split"]
Choice = TypeVar("Choice", bound=str)


@dataclass(frozen=True)
class Options:
    language: str | None = None
    spans: Spans = "refined"
    channels: Channels = "mix"


def parse_options(
    languages: Sequence[str],
    language: str | None = None,
    spans: str | None = None,
    channels: str | None = None,
) -> Options:
    """Check a user's options against a model's `languages`. An empty one takes its default."""
    code = to_code(language)
    # A checkpoint that doesn't say which languages it has is taken to have any that is named.
    if code is not None and code not in (languages or NAMES):
        known = ", ".join(languages or NAMES)
        raise OptionError(f"The model has no language {language!r}; it has {known}.", "language")
    return Options(
        code,
        cast(Spans, one_of("spans", spans or Options.spans, get_args(Spans))),
        cast(Channels, one_of("channels", channels or Options.channels, get_args(Channels))),
    )


def one_of(option: str, value: Choice, choices: Sequence[str]) -> Choice:
    if value not in choices:
        raise OptionError(f"{option} must be {' or '.join(choices)}, not {value!r}.", option)
    return value
