"""From a recording at any rate to windows at a model's rate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import soxr
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.level import levelled_window
from wordspan.audio.mix import Mixer
from wordspan.audio.recording import Recording
from wordspan.audio.windows import Window, Windower, WindowSpec

MAX_AMPLITUDE = 2.0**31  # Floats may be scaled like integers. Anything larger would overflow.
WILD_FACTOR = 100.0  # A sample this far past both full scale and its neighbours is no sound.


@dataclass(frozen=True)
class Summary:
    """What is known of a recording once all of it has been read."""

    sample_rate: int
    samples: int
    warnings: tuple[str, ...]


def read_windows(
    recording: Recording, spec: WindowSpec, *, split: bool
) -> Iterator[Window | Summary]:
    """Yield the windows, each channel's in order, and then the summary."""
    ready = partial(levelled_window, sample_rate=spec.sample_rate)
    channels = range(recording.channels) if split else [None]
    tracks = [_Track(recording.sample_rate, spec, channel) for channel in channels]
    mixer, samples, spoilt = Mixer(recording.channels), 0, 0
    for raw in recording.blocks:
        samples += len(raw)
        is_sound = _is_sound(raw)
        spoilt += is_sound.size - int(np.count_nonzero(is_sound))
        block = np.where(is_sound, raw, 0).T
        signals = block if split else [mixer.mix(block)]
        for track, signal in zip(tracks, signals, strict=True):
            yield from map(ready, track.feed(signal))
    for track in tracks:
        yield from map(ready, track.finish())
    warnings = [f"{spoilt} samples are not usable numbers, and count as silence."] if spoilt else []
    yield Summary(recording.sample_rate, samples, (*recording.warnings, *warnings))


def _is_sound(block: Floats) -> NDArray[np.bool_]:
    size = np.abs(block)
    is_sound = size <= WILD_FACTOR  # NaN fails every comparison.
    if is_sound.all():
        return is_sound
    usual = np.percentile(np.where(size <= MAX_AMPLITUDE, size, 0), 99)
    return np.asarray(size <= min(WILD_FACTOR * max(float(usual), 1), MAX_AMPLITUDE))


class _Track:
    """One mono signal on its way to windows. The resampler makes up for its own delay."""

    def __init__(self, sample_rate: int, spec: WindowSpec, channel: int | None) -> None:
        self._resampler = soxr.ResampleStream(sample_rate, spec.sample_rate, 1)
        self._windower = Windower(spec, channel)

    def feed(self, samples: Floats) -> list[Window]:
        return self._windower.feed(self._resampler.resample_chunk(samples))

    def finish(self) -> list[Window]:
        tail = self._resampler.resample_chunk(np.zeros(0, np.float32), last=True)
        return self._windower.feed(tail) + self._windower.flush()
