"""The options of one transcription, the same in every interface.

A field here is a form field, a query parameter, a flag and an argument in Python.
"""

import re
import unicodedata
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from wordspan.errors import OptionError
from wordspan.option_set import OptionSet, Use
from wordspan.text.characters import CONTROLS
from wordspan.text.language_names import language_code

DEFAULT_MODEL = "granite-5-ctc"
MAX_KEYWORDS, MAX_KEYWORD_CHARS = 2000, 100
MAX_SPEAKERS, MAX_KNOWN_SPEAKERS, MAX_NAME_CHARS = 50, 16, 64
MAX_TIME_S = 1e7
CHECK_S = 900.0  # For a model to compile and check itself.

TRACK = re.compile(r"[0-9]{1,4}|[A-Za-z]{2,12}([-_][A-Za-z0-9]{1,8}){0,3}")
SPEAKER_COUNTS = re.compile(r"([0-9]{1,3})(?: ?[-–] ?([0-9]{1,3}))?")


def is_name(text: str) -> bool:
    return len(text) <= MAX_NAME_CHARS and text.strip().splitlines() == [text.strip()]


def _speaker_name(text: str) -> str:
    if not is_name(text):
        raise ValueError(f"must be one line of 1 to {MAX_NAME_CHARS} characters")
    return text


def _speakers(given: object) -> str | None:
    text = str(given).strip().lower()
    if text in ("", "auto", "text"):
        return text or None
    counts = SPEAKER_COUNTS.fullmatch(text)
    if not counts or not 1 <= int(counts[1]) <= int(counts[2] or counts[1]) <= MAX_SPEAKERS:
        raise ValueError(f"must be auto, a count or a range such as 2-4, from 1 to {MAX_SPEAKERS}")
    return text


def _track(given: object) -> int | str | None:
    text = str(given).strip()
    if text and not TRACK.fullmatch(text):
        raise ValueError("must be a number from 0 or a language tag")
    return int(text) if text.isdigit() else text or None


def _several(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _distinct_keywords(given: Any) -> list[str]:
    keywords = map(_with_single_spaces, _several(given))
    return list(dict.fromkeys(filter(None, keywords)))


def _with_single_spaces(keyword: str) -> str:
    start = keyword.strip()[: 4 * MAX_KEYWORD_CHARS]  # The rest can't be within the limit.
    return " ".join(CONTROLS.sub(" ", unicodedata.normalize("NFC", start)).split())


Keyword = Annotated[str, Field(max_length=MAX_KEYWORD_CHARS)]
Keywords = Annotated[
    tuple[Keyword, ...], Field(max_length=MAX_KEYWORDS), BeforeValidator(_distinct_keywords)
]
SpeakerName = Annotated[str, AfterValidator(_speaker_name)]
SpeakerNames = Annotated[
    tuple[SpeakerName, ...], Field(max_length=MAX_KNOWN_SPEAKERS), BeforeValidator(_several)
]
Seconds = Annotated[float, Field(ge=0, le=MAX_TIME_S)]


class Options(OptionSet):
    language: Annotated[str | None, AfterValidator(language_code)] = None
    """ISO 639-1, such as `en`. Empty or `auto` means none."""
    languages: Annotated[tuple[str, ...], Use.NONE] = ()
    """Those that the speech may be in, from OpenAI's protocol. The text decides among several."""
    likely_language: Annotated[str | None, Use.NONE] = None
    """That of the speech so far, for a model that finds each window's."""
    task: Annotated[Literal["transcribe", "translate"], Use.TRANSCRIPTION] = "transcribe"
    """`translate` writes English, whatever is spoken. It needs a model that can."""
    spans: Literal["refined", "frames"] = "refined"
    """`refined`: where a word is spoken. `frames`: the encoder's own frames."""
    channels: Annotated[Literal["mix", "split"], Use.TRANSCRIPTION] = "mix"
    """`split` transcribes each channel on its own."""
    keywords: Annotated[Keywords, Use.RECOGNITION] = ()
    """A name or phrase to favour."""
    punctuation: Annotated[bool, Use.RECOGNITION] = True
    """Write punctuation."""
    numbers: Annotated[Literal["spoken", "digits"], Use.RECOGNITION] = "spoken"
    """`spoken`: as the model writes them. `digits`: 2026 and 3.5."""
    fillers: Annotated[bool, Use.RECOGNITION] = True
    """Keep "um" and its like."""
    track: Annotated[int | str | None, BeforeValidator(_track), Use.RECORDINGS] = None
    """An audio track: its number, from 0, or its language. Empty means the file's default."""
    start_s: Annotated[Seconds, Use.RECORDINGS] = 0.0
    """Where to start. Times and samples still count from the start of the whole audio."""
    end_s: Annotated[Seconds | None, Use.RECORDINGS] = None
    """Where to stop. Empty means the audio's end."""
    speakers: Annotated[str | None, BeforeValidator(_speakers)] = None
    """Say who spoke: `auto`, a count such as `3`, or a range such as `2-4`.

    In aligning, `text` takes them from the text's own labels.
    """
    known_speaker_names: Annotated[SpeakerNames, Use.RECORDINGS] = ()
    """A name for each of `known_speaker_references`."""

    @field_validator("end_s")
    @classmethod
    def _is_after_start(cls, end_s: float, earlier: ValidationInfo) -> float:
        start_s = earlier.data.get("start_s", 0)
        if end_s <= start_s:
            raise ValueError(f"must be after start_s, {start_s:g}")
        return end_s

    @field_validator("known_speaker_names")
    @classmethod
    def _has_no_labels(cls, names: tuple[str, ...], earlier: ValidationInfo) -> tuple[str, ...]:
        if names and earlier.data.get("speakers") == "text":
            raise ValueError("must be left out with speakers=text, whose labels are the names")
        return names

    def require_no_text(self) -> None:
        if self.speakers == "text":
            raise OptionError("speakers=text is for aligning a text. Give auto.", "speakers")

    @property
    def written_language(self) -> str | None:
        return "en" if self.task == "translate" else self.language

    @property
    def part(self) -> tuple[float, float | None]:
        return self.start_s, self.end_s

    @property
    def wants_speakers(self) -> bool:
        """From the audio."""
        return self.speakers != "text" and bool(self.speakers or self.known_speaker_names)

    @property
    def speaker_range(self) -> tuple[int, int]:
        """In all. Whatever the most is, each channel that is split off has one."""
        counts = [int(count) for count in re.findall(r"\d+", self.speakers or "")]
        counts = counts or [1, 1 if self.channels == "split" else MAX_SPEAKERS]
        return counts[0], counts[-1]

    @property
    def needs_voices(self) -> bool:
        """One speaker, or one for each channel, takes no model."""
        return bool(self.known_speaker_names or (self.wants_speakers and self.speaker_range[1] > 1))

    @property
    def possible_languages(self) -> frozenset[str]:
        """Empty when the speech may be in any."""
        return frozenset(filter(None, (self.language, *self.languages)))
