"""Joins the results of a recording's windows into its transcript."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, band_power, decibels, sliding
from wordspan.audio.reader import Summary
from wordspan.audio.speech import runs
from wordspan.audio.windows import Window, WindowSpec
from wordspan.bundles.model import WindowResult
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.words import clock, segments
from wordspan.words.characters import join
from wordspan.words.edges import BAND_EDGES_HZ, Sound
from wordspan.words.grouping import Heard, group
from wordspan.words.language import identify
from wordspan.words.refine import fitted_scorers, refine
from wordspan.words.seams import stitch
from wordspan.words.spacing import restore_spaces
from wordspan.words.transcript import Transcript, Word

OVERLAP_S = 1.6
PEAK_STEPS = 101
# A pause is this long, and this far under the sound around it. A stop consonant is shorter.
PAUSE_STEPS, PAUSE_DB = 15, 25.0
SURE_PAUSE_STEPS = 60  # In noise nothing is that quiet, but saying "dot" takes less than this.


def window_spec(spec: ModelSpec) -> WindowSpec:
    rate, frame = spec.audio.sample_rate, spec.frame_samples
    overlap = min(round(OVERLAP_S * rate), spec.window_samples // 8) // frame * frame
    return WindowSpec(rate, spec.window_samples, frame, overlap if spec.windows_overlap else 0)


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


class _Track:
    """One channel's words so far, on the model's clock."""

    def __init__(self, frame: int) -> None:
        self._frame = frame
        self.placed: list[Heard] = []
        self._framed: list[Heard] = []  # The same words at their frames, by which seams are found.
        self._end = 0

    def extend(
        self, window: Window, punctuation: str, framed: list[Heard], placed: list[Heard]
    ) -> None:
        framed, placed = ([w.shifted(window.start) for w in ws] for ws in (framed, placed))
        keep, drop = len(self.placed), 0
        if window.start < self._end:
            keep, drop = stitch(self._framed, framed, (window.start, self._end), self._frame)
        elif self.placed:
            self.placed[-1] = self.placed[-1].with_mark(punctuation)
        self._framed[keep:], self.placed[keep:] = framed[drop:], placed[drop:]
        self._end = max(self._end, window.end)


class Assembler:
    """Takes each channel's windows in order, and keeps their words but none of their audio."""

    def __init__(self, model: str, spec: ModelSpec, options: Options) -> None:
        self._model, self._spec, self._options = model, spec, options
        self._tracks: defaultdict[int | None, _Track] = defaultdict(
            partial(_Track, spec.frame_samples)
        )
        self._tags: Counter[str] = Counter()
        self._warnings: list[str] = []

    def add(self, window: Window, result: WindowResult) -> None:
        sound = listen(window.samples, self._spec.audio.sample_rate)
        punctuation, words = group(restore_spaces(result.tokens, partial(_has_pause, sound)))
        placed = words
        if self._options.spans == "refined":
            placed = refine(words, sound, fitted_scorers(self._spec.decode.pipeline))
        self._tracks[window.channel].extend(window, punctuation, words, placed)
        if result.language:
            self._tags[result.language] += 1
        start_s, end_s = (at / self._spec.audio.sample_rate for at in (window.start, window.end))
        self._warnings += [f"From {start_s:.1f} to {end_s:.1f} s, {w}" for w in result.warnings]

    def finish(self, summary: Summary) -> Transcript:
        parts = [run for c in self._tracks for run in segments.split(self._words(c, summary))]
        parts.sort(key=lambda run: (run[0].start_sample, run[0].channel or 0))
        words = tuple(word for run in parts for word in run)
        text = join(word.word for word in words)
        return Transcript(
            text=text,
            language=self._language(text),
            model=self._model,
            sample_rate=summary.sample_rate,
            samples=summary.samples,
            duration=clock.to_seconds(summary.samples, summary.sample_rate),
            words=words,
            segments=tuple(map(segments.to_segment, parts)),
            warnings=(*summary.warnings, *self._warnings),
        )

    def _words(self, channel: int | None, summary: Summary) -> Sequence[Word]:
        """One channel's words, on the recording's own clock."""
        heard, rate = self._tracks[channel].placed, summary.sample_rate
        rates = self._spec.audio.sample_rate, rate
        spans = [(clock.rescale(w.start, *rates), clock.rescale(w.end, *rates)) for w in heard]
        fit = clock.disjoint if self._options.spans == "refined" else clock.within
        return [
            Word(
                word=word.text,
                start_sample=start,
                end_sample=end,
                start=clock.to_seconds(start, rate),
                end=clock.to_seconds(end, rate),
                confidence=round(word.confidence, 4),
                channel=channel,
            )
            for word, (start, end) in zip(heard, fit(spans, summary.samples), strict=True)
        ]

    def _language(self, text: str) -> str | None:
        tag = max(self._tags, key=self._tags.__getitem__, default=None)
        return self._options.language or tag or identify(text, self._spec.languages)
