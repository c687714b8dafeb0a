"""From a recording at any rate, and with any channels, to mono windows at a model's rate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import soxr
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.crosstalk import Crosstalk
from wordspan.audio.level import levelled_window
from wordspan.audio.mix import Mixer
from wordspan.audio.recording import Part, Recording
from wordspan.audio.windows import Window, Windower, WindowSpec
from wordspan.errors import OptionError
from wordspan.warnings import Kind, TranscriptWarning

MAX_AMPLITUDE = 2.0**31  # Floats may be scaled like integers. Anything larger would overflow.
OUTLIER_FACTOR = 100.0  # A sample this far past both full scale and its neighbours is corrupt.


@dataclass(frozen=True)
class AudioInfo:
    """What is known of a recording once all of it has been read."""

    sample_rate: int
    samples: int
    warnings: tuple[TranscriptWarning, ...] = ()
    offset_s: float = 0.0
    part: Part = (0.0, None)

    @property
    def bounds(self) -> tuple[int, int]:
        """The samples of the part that was read."""
        first, last = (round((seconds or 0) * self.sample_rate) for seconds in self.part)
        return first, self.samples if self.part[1] is None else min(last, self.samples)

    @property
    def part_s(self) -> float:
        first, last = self.bounds
        return round((last - first) / self.sample_rate, 3)


class WindowReader:
    """Yields each channel's windows in order. `info` is complete after the last."""

    def __init__(
        self, recording: Recording, spec: WindowSpec, *, split: bool, part: Part = (0.0, None)
    ) -> None:
        self._recording, self._spec, self._split = recording, spec, split
        self._samples = self._invalid = 0
        # At the model's rate, and on the grid of frames that the whole recording has.
        self._part, frame = part, spec.frame_samples
        self._start = round(part[0] * spec.sample_rate) // frame * frame

    def __iter__(self) -> Iterator[Window]:
        if self._spec.is_verbatim:
            yield from (Window(0, block[0]) for block, _ in self._resampled(1))
            return
        for window in self._windows():
            window = replace(window, start=self._start + window.start)
            yield levelled_window(window, self._spec.sample_rate)
        if self._part[0] and self.info.bounds[0] >= self._samples:
            duration_s = self._samples / self._recording.sample_rate
            raise OptionError(f"start_s is past the audio's end, at {duration_s:.3f} s.", "start_s")

    @property
    def info(self) -> AudioInfo:
        warnings = list(self._recording.warnings)
        if self._invalid:
            warnings.append(TranscriptWarning(Kind.INVALID_SAMPLES, facts={"count": self._invalid}))
        rate, offset_s = self._recording.sample_rate, self._recording.offset_s
        return AudioInfo(rate, self._samples, tuple(warnings), offset_s, self._part)

    def _windows(self) -> Iterator[Window]:
        numbers = range(self._recording.channels) if self._split else [None]
        windowers = [Windower(self._spec, number) for number in numbers]
        crosstalk = Crosstalk(len(windowers), self._spec) if len(windowers) > 1 else None
        for block, is_last in self._resampled(len(windowers)):
            if crosstalk:
                crosstalk.feed(block)
            for windower, signal in zip(windowers, block, strict=True):
                for window in windower.feed(signal) + (windower.flush() if is_last else []):
                    yield crosstalk.muted(window) if crosstalk else window

    def _resampled(self, channels: int) -> Iterator[tuple[Floats, bool]]:
        """`[channels, samples]`, and whether it is the last. Resampling adds no delay."""
        recording = self._recording
        mixer = Mixer(recording.channels, recording.layout)
        resampler = soxr.ResampleStream(recording.sample_rate, self._spec.sample_rate, channels)
        for raw in self._blocks():
            is_valid = _is_valid(raw)
            self._invalid += is_valid.size - int(np.count_nonzero(is_valid))
            block = np.where(is_valid, raw, 0)
            block = block if self._split else mixer.mix(block.T)[:, None]
            yield resampler.resample_chunk(block).T, False
        yield resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True).T, True

    def _blocks(self) -> Iterator[Floats]:
        """Those of the part. The rest is counted, as no index says exactly where samples lie."""
        rate, end_s = self._recording.sample_rate, self._part[1]
        first = round(self._start * rate / self._spec.sample_rate)
        for block in self._recording.blocks:
            last = None if end_s is None else max(round(end_s * rate) - self._samples, 0)
            inside = block[max(first - self._samples, 0) : last]
            self._samples += len(block)
            if len(inside):
                yield inside


def _is_valid(block: Floats) -> NDArray[np.bool_]:
    size = np.abs(block)
    is_valid = size <= OUTLIER_FACTOR  # NaN fails every comparison.
    if is_valid.all():
        return is_valid
    usual = np.percentile(np.where(size <= MAX_AMPLITUDE, size, 0), 99)
    return np.asarray(size <= min(OUTLIER_FACTOR * max(float(usual), 1), MAX_AMPLITUDE))
