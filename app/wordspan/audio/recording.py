"""Audio at its own rate, delivered in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.errors import AudioError, OptionError
from wordspan.warnings import TranscriptWarning

MIN_RATE_HZ, MAX_RATE_HZ = 1_000, 768_000
MAX_CHANNELS = 64
BLOCK_SAMPLES = 32_768
Track = int | str | None
"""A number, a language, or the file's default."""
Part = tuple[float, float | None]
"""Of a recording, in seconds. `None` is its end."""


@dataclass(frozen=True)
class Recording:
    sample_rate: int
    channels: int
    blocks: Iterator[Floats]
    """Each is `[samples, channels]`, with full scale at 1."""
    expected_s: float | None
    """What the header claims. Good for a progress bar, and for nothing else."""
    warnings: list[TranscriptWarning] = field(default_factory=list)
    """What may be missing. Complete once `blocks` is exhausted."""
    layout: tuple[str, ...] = ()
    """FFmpeg's name for each channel's position, where the file has them."""
    offset_s: float = 0.0
    """From the start of the file's timeline to the first sample."""
    sample_type: str = "flt"
    """What the file's own samples fit in: `s16`, `s24`, `s32`, `flt` or `dbl`."""


def check_layout(sample_rate: int, channels: int) -> None:
    if not MIN_RATE_HZ <= sample_rate <= MAX_RATE_HZ:
        raise AudioError(
            f"The sample rate is {sample_rate} Hz; it must be from {MIN_RATE_HZ} to {MAX_RATE_HZ}."
        )
    if channels > MAX_CHANNELS:
        raise AudioError(f"The audio has {channels} channels; the limit is {MAX_CHANNELS}.")


def from_array(array: NDArray[Any], sample_rate: int | None) -> Recording:
    """Mono samples, or two axes of which the longer is time. Integers are PCM."""
    if not isinstance(sample_rate, Integral):
        raise OptionError("An array needs sample_rate=, as a whole number of Hz.", "sample_rate")
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise AudioError(f"An array of {array.dtype} with shape {array.shape} is not audio.")
    if not array.size:
        raise AudioError("The array is empty.")
    if array.dtype.kind != "f" and array.dtype.itemsize > 4:
        raise AudioError(f"{array.dtype} is no PCM format; pass int16, int32 or floats within ±1.")
    samples = array.reshape(len(array), -1)
    if samples.shape[1] > len(samples):
        samples = samples.T
    check_layout(sample_rate, samples.shape[1])
    starts = range(0, len(samples), BLOCK_SAMPLES)
    blocks = (_to_floats(samples[start : start + BLOCK_SAMPLES]) for start in starts)
    return Recording(int(sample_rate), samples.shape[1], blocks, len(samples) / sample_rate)


def _to_floats(pcm: NDArray[Any]) -> Floats:
    floats = pcm.astype(np.float32)
    if pcm.dtype.kind != "f":
        floats /= 2 ** (8 * pcm.dtype.itemsize - 1)
    return floats - 1 if pcm.dtype.kind == "u" else floats
