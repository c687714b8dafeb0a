"""From a recording at any rate, and with any channels, to mono windows at a model's rate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.level import levelled_window
from wordspan.audio.mix import Mixer
from wordspan.audio.recording import Recording
from wordspan.audio.windows import Window, Windower, WindowSpec

MAX_AMPLITUDE = 2.0**31  # Floats may be scaled like integers. Anything larger would overflow.
OUTLIER_FACTOR = 100.0  # A sample this far past both full scale and its neighbours is corrupt.


@dataclass(frozen=True)
class AudioInfo:
    """What is known of a recording once all of it has been read."""

    sample_rate: int
    samples: int
    warnings: tuple[str, ...] = ()
    offset_s: float = 0.0


class WindowReader:
    """Yields each channel's windows in order. `info` is complete after the last."""

    def __init__(self, recording: Recording, spec: WindowSpec, *, split: bool) -> None:
        self._recording, self._spec, self._split = recording, spec, split
        self._samples = self._invalid = 0

    def __iter__(self) -> Iterator[Window]:
        return (levelled_window(window, self._spec.sample_rate) for window in self._windows())

    @property
    def info(self) -> AudioInfo:
        warnings = list(self._recording.warnings)
        if count := self._invalid:
            warnings.append(f"{count} samples are not usable numbers, and count as silence.")
        rate, offset_s = self._recording.sample_rate, self._recording.offset_s
        return AudioInfo(rate, self._samples, tuple(warnings), offset_s)

    def _windows(self) -> Iterator[Window]:
        recording = self._recording
        mixer = Mixer(recording.channels, recording.layout)
        numbers = range(recording.channels) if self._split else [None]
        channels = [_Channel(recording.sample_rate, self._spec, number) for number in numbers]
        for raw in recording.blocks:
            is_valid = _is_valid(raw)
            self._samples += len(raw)
            self._invalid += is_valid.size - int(np.count_nonzero(is_valid))
            block = np.where(is_valid, raw, 0).T
            signals = block if self._split else [mixer.mix(block)]
            for channel, signal in zip(channels, signals, strict=True):
                yield from channel.feed(signal)
        for channel in channels:
            yield from channel.finish()


def _is_valid(block: Floats) -> NDArray[np.bool_]:
    size = np.abs(block)
    is_valid = size <= OUTLIER_FACTOR  # NaN fails every comparison.
    if is_valid.all():
        return is_valid
    usual = np.percentile(np.where(size <= MAX_AMPLITUDE, size, 0), 99)
    return np.asarray(size <= min(OUTLIER_FACTOR * max(float(usual), 1), MAX_AMPLITUDE))


class _Channel:
    """One mono signal on its way to windows. The resampler makes up for its own delay."""

    def __init__(self, sample_rate: int, spec: WindowSpec, channel: int | None) -> None:
        self._resampler = soxr.ResampleStream(sample_rate, spec.sample_rate, 1)
        self._windower = Windower(spec, channel)

    def feed(self, samples: Floats) -> list[Window]:
        return self._windower.feed(self._resampler.resample_chunk(samples))

    def finish(self) -> list[Window]:
        tail = self._resampler.resample_chunk(np.zeros(0, np.float32), last=True)
        return self._windower.feed(tail) + self._windower.flush()
