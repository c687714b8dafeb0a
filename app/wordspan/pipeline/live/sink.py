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
from wordspan.pipeline.transcript_sink import new_stitcher, possible_languages
from wordspan.warnings import TranscriptWarning
from wordspan.words import clock
from wordspan.words.doubts import doubts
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
    backlog_s: float = 10
    """How much audio may wait for the model before the sender has to."""


class LiveSink:
    """Holds only the words that the next window may still replace, or give a mark."""

    classes: tuple[int, ...] = ()

    def __init__(self, config: StreamConfig) -> None:
        self.config, self._sent_s = config, 0.0
        self._stitcher: Stitcher | None = None  # The open turn's.
        self._rate = config.pcm.sample_rate  # As in a file, the first rate counts.
        self._final_until = self._decoded_until = 0
        self._last_word: str | None = None

    def configure(self, config: StreamConfig, sent_s: float) -> None:
        """For the windows that come next."""
        self.config, self._sent_s = config, sent_s

    def add(self, window: Window, hypothesis: Hypothesis) -> Final:
        spec, options = self.config.bundle.spec, self.config.options
        stitcher = self._stitcher or new_stitcher(spec, options, hypothesis, self._last_word)
        self._stitcher = stitcher
        stitcher.add(window, hypothesis.tokens, hypothesis.next_word)
        end = clock.rescale(window.end, spec.audio.sample_rate, self._rate)
        # Resampling may round it up.
        self._decoded_until = min(end, round(self._sent_s * self._rate))
        missed, languages = hypothesis.missed_from(window.start), possible_languages(spec, options)
        words = [word for word in stitcher.words if word.middle >= window.start]
        warnings = [*hypothesis.warnings, *doubts(words, missed, languages, None)]
        return self._final(stitcher.take(stitcher.stable_count), warnings)

    def end_turn(self) -> Final:
        stitcher, self._stitcher = self._stitcher, None
        return self._final(stitcher.words if stitcher else [])

    def fork(self) -> Self:
        """A copy, on which to try windows."""
        fork = copy(self)
        fork._stitcher = self._stitcher and self._stitcher.fork()
        return fork

    def _final(
        self, words: Sequence[TimedWord], warnings: Sequence[TranscriptWarning] = ()
    ) -> Final:
        config, bounds = self.config, (self._final_until, self._decoded_until)
        words = clock.at_rate(words, self._rate, bounds, overlap=config.options.spans == "frames")
        self._final_until = max((word.end for word in words), default=self._final_until)
        self._last_word = words[-1].text if words else self._last_word
        return Final(finalize(words, config.bundle.spec, config.options), warnings)
