"""One channel's words, put together window by window."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, band_power, decibels, sliding
from wordspan.audio.speech import runs
from wordspan.audio.windows import Window
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.words import clock
from wordspan.words.edges import BAND_EDGES_HZ, Sound
from wordspan.words.grouping import Heard, group
from wordspan.words.punctuation import bare
from wordspan.words.refine import fitted_scorers, refine
from wordspan.words.seams import stitch
from wordspan.words.spacing import restore_spaces
from wordspan.words.tokens import Token
from wordspan.words.transcript import Word

PEAK_STEPS = 101
# A pause is this long, and this far under the sound around it. A stop consonant is shorter.
PAUSE_STEPS, PAUSE_DB = 15, 25.0
SURE_PAUSE_STEPS = 60  # In noise nothing is that quiet, but saying "dot" takes less than this.


@dataclass(frozen=True)
class Said:
    """A word on the model's clock, and the tokens that spell it."""

    framed: Heard
    """At the encoder's frames, by which seams are found."""
    start: int
    end: int
    tokens: tuple[Token, ...] = ()

    @property
    def text(self) -> str:
        return self.framed.text


class Track:
    """Takes windows in order, and keeps their words but none of their audio."""

    def __init__(self, spec: ModelSpec, options: Options, channel: int | None = None) -> None:
        self._spec, self._options, self._channel = spec, options, channel
        self.words: list[Said] = []
        self._end = self._shared = 0

    def fork(self) -> Self:
        """A copy, on which to try a window."""
        fork = copy(self)
        fork.words = list(self.words)
        return fork

    def add(self, window: Window, tokens: Sequence[Token]) -> None:
        marks, words = self._read(window, tokens)
        keep, drop = len(self.words), 0
        if window.start < self._end:
            left, right = ([word.framed for word in ws] for ws in (self.words, words))
            keep, drop = stitch(left, right, (window.start, self._end), self._spec.frame_samples)
        elif self.words and marks:
            last = self.words[-1]
            framed = last.framed.with_mark("".join(mark.text.strip() for mark in marks))
            self.words[-1] = replace(last, framed=framed, tokens=last.tokens + marks)
        self.words[keep:] = words[drop:]
        self._end, self._shared = max(self._end, window.end), window.shared

    @property
    def settled(self) -> int:
        """How many of the words no later window can replace."""
        count, next_start = len(self.words), self._end - self._shared
        while self._shared and count and self.words[count - 1].framed.end > next_start:
            count -= 1
        return count

    def place(self, words: Sequence[Said], rate: int, first: int, last: int) -> list[Word]:
        """The words on a recording's own clock, between two of its samples."""
        scaled = partial(clock.rescale, from_rate=self._spec.audio.sample_rate, to_rate=rate)
        spans = [(max(scaled(word.start), first), scaled(word.end)) for word in words]
        fit = clock.disjoint if self._options.spans == "refined" else clock.within
        return [
            Word(
                word=word.text if self._options.punctuation else bare(word.text),
                start_sample=start,
                end_sample=end,
                start=clock.to_seconds(start, rate),
                end=clock.to_seconds(end, rate),
                confidence=round(word.framed.confidence, 4),
                channel=self._channel,
            )
            for word, (start, end) in zip(words, fit(spans, last), strict=True)
        ]

    def _read(
        self, window: Window, tokens: Sequence[Token]
    ) -> tuple[tuple[Token, ...], list[Said]]:
        """The marks that come before the window's first word, and its words."""
        sound = listen(window.samples, self._spec.audio.sample_rate)
        marks, framed = group(restore_spaces(tokens, partial(_has_pause, sound)))
        placed = framed
        if self._options.spans == "refined":
            placed = refine(framed, sound, fitted_scorers(self._spec.decode.pipeline))
        leading, *spellings = _spellings([marks, *(word.text for word in framed)], tokens)
        return leading, [
            Said(word.shifted(window.start), at.start + window.start, at.end + window.start, spelt)
            for word, at, spelt in zip(framed, placed, spellings, strict=True)
        ]


def _spellings(texts: Sequence[str], tokens: Sequence[Token]) -> Iterator[tuple[Token, ...]]:
    """The tokens of each text. With spaces ignored, both spell the same."""
    rest = deque(token for token in tokens if token.text.strip())
    for text in texts:
        spelling, missing = [], _letters(text)
        while missing > 0 and rest:
            spelling.append(rest.popleft())
            missing -= _letters(spelling[-1].text)
        yield tuple(spelling)


def _letters(text: str) -> int:
    return len("".join(text.split()))


def listen(samples: Floats, sample_rate: int) -> Sound:
    bands = band_power(samples, sample_rate, BAND_EDGES_HZ)
    total_db = decibels(bands.sum(axis=1))
    peak_db = sliding(np.max, total_db, PEAK_STEPS) if len(bands) else total_db
    return Sound(decibels(bands), total_db, peak_db, round(STEP_S * sample_rate))


def _has_pause(sound: Sound, start: int, end: int) -> bool:
    quiet = (sound.total_db < sound.peak_db - PAUSE_DB)[start // sound.step : end // sound.step]
    return len(quiet) >= SURE_PAUSE_STEPS or any(
        last - first >= PAUSE_STEPS for first, last in runs(quiet)
    )
