"""The sink that joins a live turn's windows."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Self

from wordspan.arrays import Floats
from wordspan.audio.pcm import PcmFormat
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.families.base import Hypothesis
from wordspan.options import Options
from wordspan.pipeline.language import clear_tag
from wordspan.pipeline.live.lookbehind import Lookbehind
from wordspan.pipeline.live.turns import VadOptions
from wordspan.pipeline.sink import Recognized
from wordspan.pipeline.transcript_sink import new_stitcher
from wordspan.words.stitching import Stitcher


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
    known_voices: Mapping[str, Floats] = field(default_factory=dict, compare=False)
    """The embedding of each of the options' `known_speaker_names`."""


class LiveSink:
    """Holds only the words that the next window may still replace, or give a mark."""

    def __init__(self) -> None:
        self._stitcher: Stitcher | None = None  # The open turn's.
        self._last_word: str | None = None
        self._lookbehind = Lookbehind()
        self.likely_language: str | None = None

    def with_lookbehind(self, window: Window, config: StreamConfig) -> Window:
        """Only a turn's first has any."""
        return window if self._stitcher else self._lookbehind.before(window, config.bundle.spec)

    def add(self, window: Window, hypothesis: Hypothesis, config: StreamConfig) -> Recognized:
        if not self._stitcher:
            spec, options = config.bundle.spec, config.options
            self._stitcher = new_stitcher(spec, options, hypothesis, self._last_word)
        self._stitcher.add(window, hypothesis.tokens, hypothesis.next_word)
        self.likely_language = clear_tag(hypothesis) or self.likely_language
        if hypothesis.tokens:
            self._lookbehind = self._lookbehind.after(window)
        words = self._stitcher.take(self._stitcher.stable_count)
        return Recognized.after(window, hypothesis, words)

    def end_turn(self) -> Recognized:
        words = self._stitcher.words if self._stitcher else []
        self._stitcher = None
        self._last_word = words[-1].text if words else self._last_word
        return Recognized(words)

    def fork(self) -> Self:
        """A copy, on which to try windows."""
        fork = copy(self)
        fork._stitcher = self._stitcher and self._stitcher.fork()
        return fork
