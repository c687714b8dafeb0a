"""Energy in steps of 10 ms, and the cheap speech detector that rests on it."""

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
BAND_EDGES_HZ = (0, 120, 500, 1000, 1700, 2700, 4000, 7600)  # The first holds only hum and rumble.
SMOOTHING_STEPS = 5  # Evens out the pulses of mains buzz.
SHORTEST_STEPS = 9  # Longer than a click is, once it has been smoothed.
FLOOR_PERCENTILE = 5
RISE_DB = 7.0
LEAKAGE_DB = 35.0  # A steady tone leaks into other bands, and there it waxes and wanes.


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


def activity(samples: Floats, sample_rate: int, within_db: float = np.inf) -> NDArray[np.bool_]:
    """For each step, whether it may be speech, and is `within_db` of the peaks.

    Speech rises and falls several times a second; silence, hiss, hum and offsets don't. So a step
    counts when some band stays well above the level to which that band keeps returning, however
    loud the recording is. Music and clatter count too, and are left for a model to reject.
    """
    power = band_power(samples, sample_rate, BAND_EDGES_HZ)
    if len(power) < SHORTEST_STEPS:
        return np.zeros(len(power), bool)
    smooth = sliding(np.mean, power, SMOOTHING_STEPS)
    bands_db, total_db = decibels(smooth), decibels(smooth[:, 1:].sum(axis=1))
    # Digital silence says nothing of the noise: hiss after it would all rise above such a floor.
    has_signal = sliding(np.min, total_db, 2 * SHORTEST_STEPS + 1) > SILENT_DB + 1
    measured_db = bands_db[has_signal] if has_signal.any() else bands_db
    floors_db = np.percentile(measured_db, FLOOR_PERCENTILE, axis=0)
    floors_db = np.maximum(floors_db, floors_db.max() - LEAKAGE_DB)
    rises = (bands_db - floors_db)[:, 1:].max(axis=1) > RISE_DB
    lasts = sliding(np.max, sliding(np.min, rises, SHORTEST_STEPS, "constant"), SHORTEST_STEPS)
    return np.asarray(lasts & (total_db > np.percentile(total_db, 95) - within_db))


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Where each run of true values starts, and ends."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]
