"""How loud audio is, in steps of 10 ms."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordspan.arrays import Floats

STEP_S = 0.01
FRAME_STEPS = 3
FFT_FRAMES = 128
SILENT_DB = -125.0  # Well under the rounding noise of 16-bit audio.


def power(samples: Floats, sample_rate: int) -> Floats:
    """Of each whole step. A constant offset doesn't count."""
    step = round(STEP_S * sample_rate)
    return np.asarray(samples[: len(samples) // step * step].reshape(-1, step).var(axis=1))


def band_power(samples: Floats, sample_rate: int, edges_hz: tuple[int, ...]) -> Floats:
    """`[steps, bands]`, each from a short frame that is centred on its step."""
    step = round(STEP_S * sample_rate)
    if len(samples) < step:
        return np.zeros((0, len(edges_hz) - 1), np.float32)
    size = FRAME_STEPS * step
    padded = np.pad(samples - samples.mean(), (size - step) // 2, "reflect")
    frames, window = sliding_window_view(padded, size)[::step], np.blackman(size).astype(np.float32)
    edges = np.searchsorted(np.fft.rfftfreq(size, 1 / sample_rate), edges_hz)
    bands = [np.add.reduceat(part, edges, axis=1) for part in spectra(frames, window, size)]
    return np.concatenate(bands)[:, :-1]


def spectra(frames: Floats, window: Floats, n_fft: int) -> Iterator[Floats]:
    """`[frames, bins]` of power over `n_fft` squared, in parts that fit the processor's cache."""
    for start in range(0, len(frames), FFT_FRAMES):
        # numpy stays in float32, which is twice as fast, only when it is asked to scale.
        spectrum = np.fft.rfft(frames[start : start + FFT_FRAMES] * window, n_fft, norm="forward")
        yield np.asarray(spectrum.real**2 + spectrum.imag**2, np.float32)


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 10 ** (SILENT_DB / 10)), np.float32)


def sliding(
    reduce: Callable[..., Any],
    series: NDArray[Any],
    width: int,
    beyond: Literal["edge", "constant"] = "edge",
) -> NDArray[Any]:
    """`reduce` over the `width` steps around each step. `width` is odd."""
    padded = np.pad(series, [(width // 2, width // 2)] + [(0, 0)] * (series.ndim - 1), beyond)
    shifts = sliding_window_view(padded, len(series), axis=0)
    return np.moveaxis(np.asarray(reduce(shifts, axis=0)), -1, 0)
