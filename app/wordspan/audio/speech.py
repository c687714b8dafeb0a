"""Finding where there may be speech, for next to nothing.

Speech rises and falls several times a second; silence, hiss, hum and offsets don't. So a moment
counts when some band stands well above the level to which that band keeps returning. How loud the
recording is plays no part. Music and clatter count too, and are left for a model to judge.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordspan.arrays import Floats

STEP_S = 0.01
FRAME_STEPS = 3
BAND_EDGES_HZ = (120, 500, 1000, 1700, 2700, 4000, 7600)
SMOOTHING_STEPS = 5
FLOOR_PERCENTILE = 10
RISE_DB = 9.0
SILENT_DB = -115.0  # Under the rounding noise of 16-bit audio.


def band_levels(samples: Floats, sample_rate: int, edges_hz: tuple[int, ...]) -> Floats:
    """`[steps, bands]` of power, each from a frame that is centred on its step."""
    step = round(STEP_S * sample_rate)
    if len(samples) < step:
        return np.zeros((0, len(edges_hz) - 1), np.float32)
    size = FRAME_STEPS * step
    frames = sliding_window_view(np.pad(samples, (size - step) // 2, "reflect"), size)[::step]
    window = (np.blackman(size) / size).astype(np.float32)
    spectrum = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window)
    edges = np.searchsorted(np.fft.rfftfreq(size, 1 / sample_rate), edges_hz)
    return np.add.reduceat(spectrum.real**2 + spectrum.imag**2, edges, axis=1)[:, :-1]


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 10 ** (SILENT_DB / 10)), np.float32)


def activity(samples: Floats, sample_rate: int, within_db: float = np.inf) -> NDArray[np.bool_]:
    """For each step, whether it may be speech, and is `within_db` of the peaks."""
    power = band_levels(samples, sample_rate, BAND_EDGES_HZ)
    if not len(power):
        return np.zeros(0, bool)
    padded = np.pad(power, ((SMOOTHING_STEPS // 2,) * 2, (0, 0)), "reflect")
    smooth = sliding_window_view(padded, SMOOTHING_STEPS, axis=0).mean(axis=2)
    bands_db, total_db = decibels(smooth), decibels(smooth.sum(axis=1))
    rises = bands_db > np.percentile(bands_db, FLOOR_PERCENTILE, axis=0) + RISE_DB
    return np.asarray(rises.any(axis=1) & (total_db > np.percentile(total_db, 95) - within_db))
