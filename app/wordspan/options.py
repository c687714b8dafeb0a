"""The options of one transcription, the same on every way in."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar, cast, get_args

from wordspan.errors import OptionError
from wordspan.words.language import NAMES, to_code

Spans = Literal["refined", "frames"]
Channels = Literal["mix", "split"]
Choice = TypeVar("Choice", bound=str)

MAX_KEYWORDS, MAX_KEYWORD_CHARS = 2000, 100


@dataclass(frozen=True)
class Options:
    language: str | None = None
    spans: Spans = "refined"
    channels: Channels = "mix"
    keywords: tuple[str, ...] = ()
    punctuation: bool = True


def parse_options(
    languages: Sequence[str],
    language: str | None = None,
    spans: str | None = None,
    channels: str | None = None,
    keywords: Iterable[str] = (),
    punctuation: str | bool | None = None,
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
        _keywords(keywords),
        true_or_false("punctuation", punctuation, default=Options.punctuation),
    )


def _keywords(given: Iterable[str]) -> tuple[str, ...]:
    """Each once, with single spaces between its words. A lone string is one keyword."""
    phrases = [given] if isinstance(given, str) else given
    tidy = (" ".join(unicodedata.normalize("NFC", phrase).split()) for phrase in phrases)
    keywords = tuple(dict.fromkeys(filter(None, tidy)))
    if len(keywords) > MAX_KEYWORDS:
        message = f"There are {len(keywords)} keywords; the limit is {MAX_KEYWORDS}."
        raise OptionError(message, "keywords")
    if long := next((k for k in keywords if len(k) > MAX_KEYWORD_CHARS), None):
        message = f"The keyword {long[:20]!r}… is longer than {MAX_KEYWORD_CHARS} characters."
        raise OptionError(message, "keywords")
    return keywords


def true_or_false(option: str, value: str | bool | None, *, default: bool) -> bool:
    if value in (None, ""):
        return default
    return one_of(option, str(value).lower(), ("true", "false")) == "true"


def one_of(option: str, value: Choice, choices: Sequence[str]) -> Choice:
    if value not in choices:
        raise OptionError(f"{option} must be {' or '.join(choices)}, not {value!r}.", option)
    return value
