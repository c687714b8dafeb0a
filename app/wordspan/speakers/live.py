"""The speakers of a live stream. A label is never taken back, so a new voice must first be sure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.options import Options
from wordspan.speakers.assignment import assign
from wordspan.speakers.incremental import LiveVoices, chance_of_being_met
from wordspan.speakers.labels import letters
from wordspan.speakers.phrases import Phrase
from wordspan.speakers.timeline import Timeline
from wordspan.words.word import MODEL_RATE, TimedWord

MAX_WINDOWS = 8  # Whose words are still to be labelled.


class LiveDiarizer:
    def __init__(self, options: Options, known: Mapping[str, Floats]) -> None:
        self._voices = LiveVoices(list(known.values()), *options.speaker_range)
        self._names, self._letters = dict(enumerate(known)), letters(known)
        self._timeline = Timeline()

    def add(self, window: Window, phrases: Sequence[Phrase]) -> None:
        self._voices.hear(self._timeline.add(window, phrases))
        del self._timeline.windows[:-MAX_WINDOWS]

    def label(self, words: Sequence[TimedWord]) -> list[TimedWord]:
        """Those that follow the last that were labelled."""
        if not words:
            return []
        numbers, confidences = self._assigned(words)
        for number in numbers:
            self._names[number] = self._names.get(number) or next(self._letters)
        # The last window stays, for words that have no phrase of their own.
        windows, end = self._timeline.windows, words[-1].end * MODEL_RATE / words[-1].sample_rate
        windows[:-1] = [window for window in windows[:-1] if window[-1].end > end]
        return [
            replace(word, speaker=self._names[number], speaker_confidence=round(confidence, 4))
            for word, number, confidence in zip(words, numbers, confidences, strict=True)
        ]

    def _assigned(self, words: Sequence[TimedWord]) -> tuple[list[int], list[float]]:
        timeline = self._timeline
        if not timeline.windows:
            return [self._voices.known_count] * len(words), [1.0] * len(words)
        voices, nearest = self._voices.for_phrases(timeline.phrases), timeline.nearest(words)
        numbers, confidences = assign(timeline.windows, voices, uses_all=False)
        confidences = confidences * chance_of_being_met(voices)
        return numbers[nearest].tolist(), np.asarray(confidences)[nearest].tolist()
