"""Telling words from a held sound, such as "um": in words the spectrum keeps changing its shape."""

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, band_power, decibels, sliding

EDGES_HZ = (50, 200, 450, 770, 1170, 1690, 2360, 3220, 4330, 5760, 7600)  # Even on the mel scale.
LOUD_DB, FLOOR_DB = 25.0, 40.0  # Under the peak.
SMOOTHING_STEPS, LAG_STEPS = 3, 5
CHANGE_DB = 3.0  # On average over the bands, once the change in level is taken out.


def articulated_s(samples: Floats, sample_rate: int) -> float:
    """For how long the sound is loud and changing."""
    power = band_power(np.diff(samples), sample_rate, EDGES_HZ)
    if len(power) <= LAG_STEPS:
        return 0.0
    level_db, bands_db = decibels(power.sum(axis=1)), decibels(power)
    bands_db = sliding(np.mean, np.maximum(bands_db, bands_db.max() - FLOOR_DB), SMOOTHING_STEPS)
    shapes_db = bands_db - bands_db.mean(axis=1, keepdims=True)
    change_db = np.abs(shapes_db[LAG_STEPS:] - shapes_db[:-LAG_STEPS]).mean(axis=1)
    is_loud = level_db > level_db.max() - LOUD_DB
    is_articulated = (change_db > CHANGE_DB) & is_loud[LAG_STEPS:] & is_loud[:-LAG_STEPS]
    return int(is_articulated.sum()) * STEP_S
