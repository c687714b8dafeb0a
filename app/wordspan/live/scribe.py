"""From the results of a stream's windows to its partial and final words."""

from collections.abc import Iterable, Sequence

from wordspan.assembler import located_warnings
from wordspan.audio.windows import Window
from wordspan.bundles.model import WindowResult
from wordspan.live.events import Final, Partial
from wordspan.live.setup import Setup
from wordspan.live.vad import SAMPLE_RATE
from wordspan.track import Track
from wordspan.words import clock
from wordspan.words.transcript import Word


class Scribe:
    """Holds only the words that the next window overlaps, and so may still replace."""

    def __init__(self) -> None:
        self._track: Track | None = None
        self._rate = SAMPLE_RATE  # The sender's, at which the next two count.
        self._final_until = self._heard_until = 0
        self._guess: Sequence[Word] = ()

    def add(
        self, window: Window, result: WindowResult, setup: Setup, sent_s: float
    ) -> list[Final | Partial]:
        track = self._open_track(setup)
        track.add(window, result.tokens)
        self._rate, self._heard_until = setup.pcm.sample_rate, _end(window, setup, sent_s)
        warnings = located_warnings(window, result, setup.bundle.manifest)
        return self._release(track, track.settled, warnings)

    def close(self) -> list[Final | Partial]:
        """At the end of a turn, every word is final."""
        track, self._track = self._track, None
        return self._release(track, len(track.words), []) if track else []

    def guess(
        self, heard: Iterable[tuple[Window, WindowResult]], setup: Setup, sent_s: float
    ) -> list[Final | Partial]:
        track = self._open_track(setup).fork()
        for window, result in heard:
            track.add(window, result.tokens)
        first, last = self._final_until, _end(window, setup, sent_s)
        return self._replace_guess(track.place(track.words, setup.pcm.sample_rate, first, last))

    def _open_track(self, setup: Setup) -> Track:
        self._track = self._track or Track(setup.bundle.manifest, setup.options)
        return self._track

    def _release(self, track: Track, count: int, warnings: Sequence[str]) -> list[Final | Partial]:
        if not count and not warnings:
            return self._replace_guess([])
        said, track.words = track.words[:count], track.words[count:]
        words = track.place(said, self._rate, self._final_until, self._heard_until)
        self._final_until = max((word.end_sample for word in words), default=self._final_until)
        self._guess = []
        return [Final(words, said, warnings)]

    def _replace_guess(self, words: Sequence[Word]) -> list[Final | Partial]:
        earlier, self._guess = self._guess, words
        return [Partial(words)] if list(words) != list(earlier) else []


def _end(window: Window, setup: Setup, sent_s: float) -> int:
    """At the sender's rate. Resampling may have rounded it past what was sent."""
    rate = setup.pcm.sample_rate
    return min(clock.rescale(window.end, SAMPLE_RATE, rate), round(sent_s * rate))
