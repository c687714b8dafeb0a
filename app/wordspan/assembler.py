"""Joins the results of a recording's windows into its transcript."""

import math
from collections import Counter
from collections.abc import Sequence

from wordspan.audio.reader import Summary
from wordspan.audio.windows import Window, WindowSpec
from wordspan.bundles.model import WindowResult
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.track import Said, Track
from wordspan.words import clock, segments
from wordspan.words.characters import join
from wordspan.words.grouping import Heard
from wordspan.words.language import identify
from wordspan.words.transcript import Transcript

OVERLAP_S = 1.6


def window_spec(spec: ModelSpec, longest_s: float = math.inf) -> WindowSpec:
    rate, frame = spec.audio.sample_rate, spec.frame_samples
    longest = round(min(spec.window_samples, longest_s * rate))
    overlap = min(round(OVERLAP_S * rate), longest // 8) // frame * frame
    return WindowSpec(rate, longest, frame, overlap if spec.windows_overlap else 0)


class Assembler:
    """Takes each channel's windows in order."""

    def __init__(self, model: str, spec: ModelSpec, options: Options) -> None:
        self._model, self._spec, self._options = model, spec, options
        self._tracks: dict[int | None, Track] = {}
        self._tags: Counter[str] = Counter()
        self._warnings: list[str] = []

    def track(self, channel: int | None = None) -> Track:
        return self._tracks.setdefault(channel, Track(self._spec, self._options, channel))

    def add(self, window: Window, result: WindowResult) -> None:
        self.track(window.channel).add(window, result.tokens)
        if result.language:
            self._tags[result.language] += 1
        self._warnings += located_warnings(window, result, self._spec)

    def add_placed(self, words: Sequence[Heard]) -> None:
        """Take words that already lie where they belong, on the model's clock."""
        self.track().words += [Said(word, word.start, word.end) for word in words]

    def finish(self, summary: Summary) -> Transcript:
        rate, samples = summary.sample_rate, summary.samples
        placed = [track.place(track.words, rate, 0, samples) for track in self._tracks.values()]
        parts = [run for words in placed for run in segments.split(words)]
        parts.sort(key=lambda run: (run[0].start_sample, run[0].channel or 0))
        words = tuple(word for run in parts for word in run)
        text = join(word.word for word in words)
        return Transcript(
            text=text,
            language=self._language(text),
            model=self._model,
            sample_rate=rate,
            samples=samples,
            duration=clock.to_seconds(samples, rate),
            words=words,
            segments=tuple(map(segments.to_segment, parts)),
            warnings=(*summary.warnings, *self._warnings),
        )

    def _language(self, text: str) -> str | None:
        tag = max(self._tags, key=self._tags.__getitem__, default=None)
        return self._options.language or tag or identify(text, self._spec.languages)


def located_warnings(window: Window, result: WindowResult, spec: ModelSpec) -> list[str]:
    start_s, end_s = (at / spec.audio.sample_rate for at in (window.start, window.end))
    return [f"From {start_s:.1f} to {end_s:.1f} s, {warning}" for warning in result.warnings]
