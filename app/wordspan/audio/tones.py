"""Telling tones and notes from a voice, whose pitch and resonances never stand still."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, sliding, spectra

FRAME_S, LAG_STEPS = 0.064, 4  # A frame this long resolves a low voice's harmonics.
BAND_HZ = (90, 4000)
LINE_BINS, LINE_PURITY = 12, 0.997  # Two or three sinusoids cover this many bins.
HELD_STEPS, HELD_STEADINESS = 21, 0.96


@dataclass(frozen=True, eq=False)
class Tonality:
    """For each step of 10 ms. The two measures run from 0 to 1."""

    cosines: Floats
    """Between the spectrum and that of 40 ms later."""
    purities: Floats
    """The share of the power in the strongest few bins."""
    power: Floats
    """The lesser of the two moments', so that an onset counts for little."""

    @classmethod
    def of(cls, samples: Floats, sample_rate: int) -> Self:
        size, step = round(FRAME_S * sample_rate), round(STEP_S * sample_rate)
        padded = np.pad(samples, (0, max(size + LAG_STEPS * step - len(samples), 0)))
        frames, window = sliding_window_view(padded, size)[::step], np.hanning(size)
        low, high = (round(hz * FRAME_S) for hz in BAND_HZ)
        bins = np.concatenate([*spectra(frames, window.astype(np.float32), size)])[:, low:high]
        total = bins.sum(axis=1) + np.float32(1e-30)
        shares = bins / total[:, None]
        cosines = np.sqrt(shares[LAG_STEPS:] * shares[:-LAG_STEPS]).sum(axis=1)
        purities = np.partition(shares, -LINE_BINS)[LAG_STEPS // 2 :, -LINE_BINS:].sum(axis=1)
        power = np.minimum(total[LAG_STEPS:], total[:-LAG_STEPS])
        return cls(cosines, purities[: len(cosines)], power)

    @property
    def steadiness(self) -> float:
        return float(np.average(self.cosines, weights=self.power))

    @property
    def purity(self) -> float:
        return float(np.average(self.purities, weights=self.power))

    def tones(self, steps: int) -> NDArray[np.bool_]:
        """For each of the samples' `steps`, whether a tone or a note sounds in it."""
        is_held = sliding(np.median, self.cosines, HELD_STEPS) >= HELD_STEADINESS
        is_tone = sliding(np.max, is_held | (self.purities >= LINE_PURITY), 2 * LAG_STEPS + 1)
        return np.pad(is_tone, (LAG_STEPS, steps), "edge")[:steps]
