"""Cutting a stream of samples into windows, at quiet points."""

from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats

QUIET_S = 0.25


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

    def __init__(self, spec: WindowSpec, channel: int | None = None) -> None:
        self._spec, self._channel = spec, channel
        self._pending: list[Floats] = []
        self._start = self._end = 0

    def feed(self, samples: Floats) -> list[Window]:
        """Take the next samples, and return the windows that they complete."""
        self._pending.append(samples)
        self._end += len(samples)
        windows, spec = [], self._spec
        while self._end - self._start > spec.max_samples:
            cut = quietest_cut(
                self._joined(), spec.max_samples, spec.frame_samples, spec.sample_rate
            )
            windows.append(self._take(cut))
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


def quietest_cut(samples: Floats, longest: int, frame: int, sample_rate: int) -> int:
    """The frame in the last third of `longest` around which a quarter second is quietest."""
    reach = round(QUIET_S * sample_rate / 2)
    cuts = range((longest - reach) // frame * frame, longest * 2 // 3, -frame)
    return min(cuts, key=lambda cut: float(samples[cut - reach : cut + reach].var()))
