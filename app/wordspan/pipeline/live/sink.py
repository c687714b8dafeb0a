"""The sink that makes a live stream's words final, window by window."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

from wordspan.audio.pcm import PcmFormat
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.families.base import Hypothesis
from wordspan.options import Options
from wordspan.pipeline.live.events import Final
from wordspan.pipeline.live.turns import VadOptions
from wordspan.pipeline.result import finalize
from wordspan.pipeline.transcript_sink import new_stitcher
from wordspan.words import clock
from wordspan.words.stitching import Stitcher
from wordspan.words.word import TimedWord


@dataclass(frozen=True)
class StreamConfig:
    bundle: Bundle
    options: Options
    pcm: PcmFormat
    vad: VadOptions | None
    """With none, a turn lasts until the sender commits it."""
    partials: bool = True


class LiveSink:
    """Holds only the words that the next window overlaps, and so may still replace."""

    classes: tuple[int, ...] = ()

    def __init__(self, config: StreamConfig) -> None:
        self._config, self._sent_s = config, 0.0
        self._stitcher: Stitcher | None = None  # The open turn's.
        self._rate = config.pcm.sample_rate  # As in a file, the first rate counts.
        self._final_until = self._decoded_until = 0

    def configure(self, config: StreamConfig, sent_s: float) -> None:
        """For the windows that come next."""
        self._config, self._sent_s = config, sent_s

    def add(self, window: Window, hypothesis: Hypothesis) -> Final:
        spec, rate = self._config.bundle.spec, self._rate
        stitcher = self._stitcher = self._stitcher or new_stitcher(spec, self._config.options)
        stitcher.add(window, hypothesis.tokens)
        end = clock.rescale(window.end, spec.audio.sample_rate, rate)
        self._decoded_until = min(end, round(self._sent_s * rate))  # Resampling may round it up.
        return self._final(stitcher.take(stitcher.stable_count), hypothesis.warnings)

    def end_turn(self) -> Final:
        stitcher, self._stitcher = self._stitcher, None
        return self._final(stitcher.words if stitcher else [])

    def fork(self) -> Self:
        """A copy, whose finals are this one's partials."""
        fork = copy(self)
        fork._stitcher = self._stitcher and self._stitcher.fork()
        return fork

    def _final(self, words: Sequence[TimedWord], warnings: Sequence[str] = ()) -> Final:
        config, bounds = self._config, (self._final_until, self._decoded_until)
        words = finalize(words, config.options, self._rate, bounds)
        self._final_until = max((word.end for word in words), default=self._final_until)
        return Final(words, warnings)
