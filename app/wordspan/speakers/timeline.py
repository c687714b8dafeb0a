"""One channel's phrases, window by window, on the recording's clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wordspan.audio.windows import Window
from wordspan.speakers.phrases import Phrase
from wordspan.words.word import MODEL_RATE, TimedWord


class Timeline:
    def __init__(self) -> None:
        self.windows: list[list[Phrase]] = []
        self._seam = 0

    @property
    def phrases(self) -> list[Phrase]:
        return [phrase for window in self.windows for phrase in window]

    def add(self, window: Window, phrases: Sequence[Phrase]) -> list[Phrase]:
        """Returns those that it keeps. Of two windows, each is trusted with half the overlap."""
        start, first = window.start, self._seam
        last = self._seam = window.end - window.overlap // 2
        shifted = (replace(p, start=start + p.start, end=start + p.end) for p in phrases)
        if kept := [phrase for phrase in shifted if phrase.end > first and phrase.start < last]:
            self.windows.append(kept)
        return kept

    def nearest(self, words: Sequence[TimedWord]) -> NDArray[np.intp]:
        """The index of each one's phrase."""
        spans = np.array([(phrase.start, phrase.end) for phrase in self.phrases])
        borders = np.maximum.accumulate((spans[:-1, 1] + spans[1:, 0]) / 2)
        return np.searchsorted(borders, [w.middle * MODEL_RATE / w.sample_rate for w in words])
