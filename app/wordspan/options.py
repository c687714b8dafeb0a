"""The options of one transcription, the same in every interface."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar, cast, get_args

from wordspan.errors import OptionError
from wordspan.text.characters import CONTROLS, SURROGATE

Spans = Literal["refined", "frames"]
Channels = Literal["mix", "split"]
Numbers = Literal["spoken", "digits"]
Track = int | str | None
Number = str | float | None
Value = TypeVar("Value", bound=str)

DEFAULT_MODEL = "granite-5-ctc"
MAX_KEYWORDS, MAX_KEYWORD_CHARS = 2000, 100
MAX_SPEAKERS, MAX_KNOWN_SPEAKERS, MAX_NAME_CHARS = 50, 16, 64
MAX_TIME_S = 1e7
CHECK_S = 900.0  # For a model to compile and check itself.
TRACK = re.compile(r"[0-9]{1,4}|[A-Za-z]{2,12}([-_][A-Za-z0-9]{1,8}){0,3}")
LANGUAGE_NAMES = {
    "ar": "arabic", "bg": "bulgarian", "cs": "czech", "da": "danish", "de": "german",
    "el": "greek", "en": "english", "es": "spanish", "et": "estonian", "fi": "finnish",
    "fr": "french", "hr": "croatian", "hu": "hungarian", "it": "italian", "ja": "japanese",
    "ko": "korean", "lt": "lithuanian", "lv": "latvian", "mt": "maltese", "nl": "dutch",
    "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sk": "slovak",
    "sl": "slovenian", "sv": "swedish", "uk": "ukrainian", "vi": "vietnamese", "zh": "chinese",
}  # fmt: skip
LANGUAGE_CODES = {name: code for code, name in LANGUAGE_NAMES.items()}


@dataclass(frozen=True)
class Options:
    """The OpenAPI reference quotes these docstrings."""

    __pydantic_config__: ClassVar = {"use_attribute_docstrings": True}

    language: str | None = None
    """ISO 639-1. Empty or `auto` means none."""
    spans: Spans = "refined"
    """`refined`: where a word is spoken. `frames`: the encoder's own frames."""
    channels: Channels = "mix"
    """`split` transcribes each channel on its own."""
    keywords: tuple[str, ...] = ()
    """Names or phrases to favour."""
    punctuation: bool = True
    """`false` gives the words without it."""
    languages: tuple[str, ...] = ()
    """Those that the speech may be in. Of several, the answer names the one that fits its text."""
    track: Track = None
    """An audio track: its number, from 0, or its language. Empty means the file's default."""
    start_s: float = 0.0
    """Where to start. Times and samples still count from the start of the whole audio."""
    end_s: float | None = None
    """Where to stop. Empty means the audio's end."""
    speakers: str | None = None
    """Say who spoke: `auto`, a count such as `3`, or a range such as `2-4`."""
    known_speaker_names: tuple[str, ...] = ()
    """A name for each of `known_speaker_references`."""
    numbers: Numbers = "spoken"
    """`spoken`: as the model writes them. `digits`: 2026 and 3.5."""
    fillers: bool = True
    """`false` drops "um" and its like."""

    @property
    def part(self) -> tuple[float, float | None]:
        return self.start_s, self.end_s

    @property
    def speaker_range(self) -> tuple[int, int]:
        """In all. Whatever the most is, each channel that is split off has one."""
        counts = [int(count) for count in re.findall(r"\d+", self.speakers or "")]
        counts = counts or [1, 1 if self.channels == "split" else MAX_SPEAKERS]
        return counts[0], counts[-1]

    @property
    def needs_voices(self) -> bool:
        """One speaker, or one for each channel, takes no model."""
        return bool(self.known_speaker_names or (self.speakers and self.speaker_range[1] > 1))

    @property
    def possible_languages(self) -> frozenset[str]:
        """Empty when the speech may be in any."""
        return frozenset(filter(None, (self.language, *self.languages)))


def parse_options(
    languages: Sequence[str],
    language: str | None = None,
    spans: str | None = None,
    channels: str | None = None,
    keywords: Iterable[str] = (),
    punctuation: str | bool | None = None,
    track: Track = None,
    start_s: Number = None,
    end_s: Number = None,
    speakers: str | int | None = None,
    known_speaker_names: Iterable[str] = (),
    numbers: str | None = None,
    fillers: str | bool | None = None,
) -> Options:
    """Check a user's options against a model's `languages`. An empty one takes its default."""
    code = language_code(language)
    # A checkpoint that doesn't say which languages it has is taken to have any that is named.
    if code is not None and code not in (languages or LANGUAGE_NAMES):
        known = ", ".join(languages or LANGUAGE_NAMES)
        message = f"The model has no language {(language or '')[:100]!r}; it has {known}."
        raise OptionError(message, "language")
    first_s = in_range("start_s", start_s, 0, MAX_TIME_S) or 0.0
    if (last_s := in_range("end_s", end_s, 0, MAX_TIME_S)) is not None and last_s <= first_s:
        raise OptionError(f"end_s must be after start_s, {first_s:g}.", "end_s")
    names = _names(known_speaker_names)
    return Options(
        code,
        one_of("spans", spans or Options.spans, get_args(Spans)),
        one_of("channels", channels or Options.channels, get_args(Channels)),
        _keywords(keywords),
        true_or_false("punctuation", punctuation, default=Options.punctuation),
        track=parse_track(track),
        start_s=first_s,
        end_s=last_s,
        speakers=_speakers(speakers) or ("auto" if names else None),
        known_speaker_names=names,
        numbers=one_of("numbers", numbers or Options.numbers, get_args(Numbers)),
        fillers=true_or_false("fillers", fillers, default=Options.fillers),
    )


def language_code(language: str | None) -> str | None:
    """`en-US`, `EN` and `english` all mean `en`. Empty and `auto` mean none."""
    primary = re.split("[-_]", (language or "").strip().lower(), maxsplit=1)[0]
    return None if primary in ("", "auto") else LANGUAGE_CODES.get(primary, primary)


def parse_track(track: Track) -> Track:
    if not (text := "" if track is None else str(track).strip()):
        return None
    if not TRACK.fullmatch(text):
        message = f"track must be a number from 0 or a language tag, not {text[:100]!r}."
        raise OptionError(message, "track")
    return int(text) if text.isdigit() else text


def _speakers(given: str | int | None) -> str | None:
    text = "" if given is None else str(given).strip().lower()
    found = re.fullmatch(r"([0-9]{1,3})(?: ?[-–] ?([0-9]{1,3}))?", text)
    is_range = found and 1 <= int(found[1]) <= int(found[2] or found[1]) <= MAX_SPEAKERS
    if is_range or text in ("", "auto"):
        return text or None
    message = f"speakers must be auto, a count or a range such as 2-4, from 1 to {MAX_SPEAKERS}"
    raise OptionError(f"{message}, not {text[:100]!r}.", "speakers")


def _names(given: Iterable[str]) -> tuple[str, ...]:
    option = "known_speaker_names"
    names = tuple(name.strip() for name in ([given] if isinstance(given, str) else given))
    if len(names) > MAX_KNOWN_SPEAKERS:
        message = f"There are {len(names)} known speakers; the limit is {MAX_KNOWN_SPEAKERS}."
        raise OptionError(message, option)
    for name in names:
        if not is_name(check_encodable(name, option)):
            message = f"A speaker's name is one line of 1 to {MAX_NAME_CHARS} characters"
            raise OptionError(f"{message}, not {name[:100]!r}.", option)
    return names


def is_name(text: str) -> bool:
    return len(text) <= MAX_NAME_CHARS and text.strip().splitlines() == [text.strip()]


def _keywords(given: Iterable[str]) -> tuple[str, ...]:
    """Each once, with single spaces between its words. A lone string is one keyword."""
    phrases = [given] if isinstance(given, str) else given
    # Far past the limit, the rest of a keyword isn't worth tidying.
    starts = (
        check_encodable(phrase.strip()[: 4 * MAX_KEYWORD_CHARS], "keywords") for phrase in phrases
    )
    tidy = (" ".join(CONTROLS.sub(" ", unicodedata.normalize("NFC", s)).split()) for s in starts)
    keywords = tuple(dict.fromkeys(filter(None, tidy)))
    if len(keywords) > MAX_KEYWORDS:
        message = f"There are {len(keywords)} keywords; the limit is {MAX_KEYWORDS}."
        raise OptionError(message, "keywords")
    if long := next((k for k in keywords if len(k) > MAX_KEYWORD_CHARS), None):
        message = f"The keyword {long[:20]!r}… is longer than {MAX_KEYWORD_CHARS} characters."
        raise OptionError(message, "keywords")
    return keywords


def check_encodable(text: str, option: str) -> str:
    """JSON can spell half a character, and so can a command line in the wrong encoding."""
    if found := SURROGATE.search(text):
        message = f"{option} holds {found[0]!r}, which is no character. Send it as UTF-8."
        raise OptionError(message, option)
    return text


def in_range(option: str, value: Number, least: float, most: float) -> float | None:
    if value is None or value == "":
        return None
    with suppress(ValueError, TypeError):
        if least <= float(value) <= most:
            return float(value)
    message = f"{option} must be from {least:.10g} to {most:.10g}, not {str(value)[:100]!r}."
    raise OptionError(message, option)


def true_or_false(option: str, value: str | bool | None, *, default: bool) -> bool:
    if value in (None, ""):
        return default
    return one_of(option, str(value).lower(), ("true", "false")) == "true"


def one_of(option: str, value: str, choices: Sequence[Value]) -> Value:
    if value not in choices:
        raise OptionError(
            f"{option} must be {' or '.join(choices)}, not {str(value)[:100]!r}.", option
        )
    return cast(Value, value)
