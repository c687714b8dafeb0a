"""The sink that makes a recording's transcript."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.pipeline.result import Progress
from wordspan.words.refine import fitted_scorers
from wordspan.words.stitching import Stitcher
from wordspan.words.word import TimedWord


class TranscriptSink:
    classes: tuple[int, ...] = ()

    def __init__(self, spec: ModelSpec, options: Options) -> None:
        self._rate = spec.audio.sample_rate
        self._channels = defaultdict[int | None, Stitcher](partial(new_stitcher, spec, options))
        self._reported = Counter[int | None]()
        self.warnings: list[str] = []

    def add(self, window: Window, hypothesis: Hypothesis) -> Progress:
        stitcher, first = self._channels[window.channel], self._reported[window.channel]
        stitcher.add(window, hypothesis.tokens)
        self.warnings += hypothesis.warnings
        # The next window may still add punctuation to the last stable word.
        last = self._reported[window.channel] = max(stitcher.stable_count - 1, first)
        return Progress(window.end / self._rate, stitcher.words[first:last])

    def finish(self, audio: AudioInfo) -> list[Sequence[TimedWord]]:
        return [stitcher.words for stitcher in self._channels.values()]


def new_stitcher(spec: ModelSpec, options: Options) -> Stitcher:
    scorers = fitted_scorers(spec.decode.pipeline) if options.spans == "refined" else None
    return Stitcher(spec.frame_samples, scorers)
