"""How loud audio is over time."""

import numpy as np

from wordspan.arrays import Floats

SILENT_POWER = 1e-11  # -110 dB: under the rounding noise of 16-bit audio.


def power(samples: Floats, step: int) -> Floats:
    """The power of each whole `step` samples. A constant offset doesn't count."""
    return np.asarray(samples[: len(samples) // step * step].reshape(-1, step).var(axis=1))


def level_db(samples: Floats, step: int) -> Floats:
    return np.asarray(10 * np.log10(power(samples, step) + SILENT_POWER))


def is_silent(samples: Floats, step: int) -> bool:
    return not np.any(power(samples, step) > SILENT_POWER)
