"""Cutting a stream of samples into windows, at quiet points."""

from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import power


@dataclass(frozen=True)
class WindowSpec:
    sample_rate: int
    max_samples: int
    frame_samples: int
    """Cuts fall on multiples of this, so that all windows share one grid of frames."""


@dataclass(frozen=True, eq=False)
class Window:
    start: int
    """Where `samples` begin in the stream."""
    samples: Floats
    channel: int | None = None


class Windower:
    """Windows that cover the stream exactly, and don't depend on how it was fed."""

    QUIET_S = 0.25

    def __init__(self, spec: WindowSpec, channel: int | None = None) -> None:
        self._spec, self._channel = spec, channel
        self._pending: list[Floats] = []
        self._start = self._end = 0

    def feed(self, samples: Floats) -> list[Window]:
        """Take the next samples, and return the windows that they complete."""
        self._pending.append(samples)
        self._end += len(samples)
        windows = []
        while self._end - self._start > self._spec.max_samples:
            windows.append(self._take(self._quietest_cut(self._joined())))
        return windows

    def flush(self) -> list[Window]:
        """Return whatever is pending as a window. Feeding may go on afterwards."""
        return [self._take(self._end - self._start)] if self._end > self._start else []

    def _joined(self) -> Floats:
        if len(self._pending) > 1:
            self._pending = [np.concatenate(self._pending)]
        return self._pending[0]

    def _take(self, count: int) -> Window:
        samples = self._joined()
        window = Window(self._start, samples[:count], self._channel)
        self._pending, self._start = [samples[count:]], self._start + count
        return window

    def _quietest_cut(self, samples: Floats) -> int:
        """The middle of the quietest quarter second in the last third of the longest window."""
        frame, longest = self._spec.frame_samples, self._spec.max_samples
        reach = round(self.QUIET_S * self._spec.sample_rate / 2)
        cuts = range((longest - reach) // frame * frame, longest * 2 // 3, -frame)
        return min(cuts, key=lambda cut: power(samples[cut - reach : cut + reach], 2 * reach)[0])
