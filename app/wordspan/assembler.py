"""Joins the results of a recording's windows into its transcript."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from wordspan.audio.energy import level_db
from wordspan.audio.reader import Summary
from wordspan.audio.windows import Window, WindowSpec
from wordspan.bundles.model import WindowResult
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.words import clock, segments
from wordspan.words.characters import join
from wordspan.words.grouping import Heard, group
from wordspan.words.language import identify
from wordspan.words.refine import STEP_S, refine
from wordspan.words.transcript import Transcript, Word


def window_spec(spec: ModelSpec) -> WindowSpec:
    return WindowSpec(spec.audio.sample_rate, spec.window_samples, spec.frame_samples)


class Assembler:
    """Takes each channel's windows in order, and keeps their words but none of their audio."""

    def __init__(self, model: str, spec: ModelSpec, options: Options) -> None:
        self._model, self._spec, self._options = model, spec, options
        self._heard: defaultdict[int | None, list[Heard]] = defaultdict(list)
        self._tags: Counter[str] = Counter()

    def add(self, window: Window, result: WindowResult) -> None:
        heard, rate = self._heard[window.channel], self._spec.audio.sample_rate
        punctuation, words = group(result.tokens)
        if heard:
            heard[-1] = heard[-1].with_mark(punctuation)
        if self._options.spans == "refined":
            words = refine(words, level_db(window.samples, round(STEP_S * rate)), rate)
        heard += [replace(w, start=window.start + w.start, end=window.start + w.end) for w in words]
        if result.language:
            self._tags[result.language] += 1

    def finish(self, summary: Summary) -> Transcript:
        runs = [run for c in self._heard for run in segments.split(self._words(c, summary))]
        runs.sort(key=lambda run: (run[0].start_sample, run[0].channel or 0))
        words = tuple(word for run in runs for word in run)
        text = join(word.word for word in words)
        return Transcript(
            text=text,
            language=self._language(text),
            model=self._model,
            sample_rate=summary.sample_rate,
            samples=summary.samples,
            duration=clock.to_seconds(summary.samples, summary.sample_rate),
            words=words,
            segments=tuple(map(segments.to_segment, runs)),
            warnings=summary.warnings,
        )

    def _words(self, channel: int | None, summary: Summary) -> Sequence[Word]:
        """One channel's words, on the recording's own clock."""
        heard, rate = self._heard[channel], summary.sample_rate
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
