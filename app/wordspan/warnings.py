"""What may be missing from an answer, or wrong in it. Only a caller gets it as a sentence."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

log = logging.getLogger(__name__)


class Kind(Enum):
    """A public code, and a sentence in which a warning's place and facts go."""

    MISSED_SPEECH = (
        "missed_speech",
        "{place}, there seems to be speech, but no words were recognised.",
    )
    LOW_CONFIDENCE = (
        "low_confidence",
        "{place}, the words are probably wrong: the model's confidence is low. The speech may be "
        "unclear, or in a language that the model lacks.",
    )
    MORE_DOUBTS = "more_warnings", "{place}, words are missing or unsure in {count} more places."
    TOKEN_LIMIT = (
        "missed_speech",
        "{place}, the model reached its limit of {limit} tokens, so the last words may be missing.",
    )
    STUCK = (
        "missed_speech",
        "{place}, the model got stuck repeating itself. The repeats are left out, and words may be "
        "missing.",
    )
    REPEATS = (
        "repeated_words",
        "{place}, the model repeats itself at length, which may not be what was said.",
    )
    GAPS = "damaged_audio", "The file is damaged at {places}; words may be missing there."
    SHORTENED_GAP = (
        "damaged_audio",
        "A long gap was shortened: later times are {lost_s:.1f} s early.",
    )
    SHORTER_THAN_STATED = (
        "damaged_audio",
        "The file is cut off or damaged: it should last {stated_s:.1f} s, but only "
        "{decoded_s:.1f} s could be read. Times past the loss may be early.",
    )
    CUT_OFF = "damaged_audio", "The file is cut off at {start_s:.1f} s; the rest is missing."
    INVALID_SAMPLES = (
        "damaged_audio",
        "{count} samples are not usable numbers, and count as silence.",
    )
    OTHER_TRACKS = (
        "other_tracks",
        "The file has {count} audio tracks: {tracks}. Only track {used} was used; the option track "
        "picks another.",
    )
    UNHEARD_TEXT = (
        "unheard_text",
        "Near {start_s:.1f} s, {count} words of the text were not heard: {opening}…",
    )
    MORE_UNHEARD_TEXT = "unheard_text", "Later, {count} more words of the text were not heard."
    SPEAKER_LABELS = (
        "speaker_labels",
        "The text seems to label its speakers, and the labels were timed as words. The option "
        "speakers=text makes them the speakers.",
    )
    FEWER_SPEAKERS = "fewer_speakers", "{asked} speakers were asked for, and {found} found."
    FILLERS_KEPT = "fillers_kept", "Fillers are kept in {language}, for which there are no rules."
    NUMBERS_KEPT = (
        "numbers_kept",
        "Numbers stay as the model wrote them in {language}, for which there are no rules.",
    )

    def __init__(self, code: str, sentence: str) -> None:
        self.code, self.sentence = code, sentence


@dataclass(frozen=True)
class TranscriptWarning:
    kind: Kind
    start_s: float | None = None
    end_s: float | None = None
    channel: int | None = None
    facts: Mapping[str, object] = field(default_factory=dict)
    """The other values that its kind's sentence names."""

    def __str__(self) -> str:
        return self.kind.sentence.format(place=self._place, start_s=self.start_s, **self.facts)

    @property
    def _place(self) -> str | None:
        if self.start_s is None or self.end_s is None:
            return None
        on_channel = "" if self.channel is None else f" on channel {self.channel}"
        return f"From {self.start_s:.1f} to {self.end_s:.1f} s{on_channel}"


def log_warnings(warnings: Iterable[TranscriptWarning]) -> None:
    """For a caller who has no other way to get them."""
    for warning in warnings:
        log.warning("%s", warning)
