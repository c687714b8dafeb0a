"""Finding where there may be speech, for next to nothing.

Speech rises and falls several times a second; silence, hiss, hum and offsets don't. So a moment
counts when some band stays well above the level to which that band keeps returning. How loud the
recording is plays no part. Music and clatter count too, and are left for a model to judge.
"""

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import SILENT_DB, band_power, decibels, sliding

BAND_EDGES_HZ = (0, 120, 500, 1000, 1700, 2700, 4000, 7600)  # The first holds only hum and rumble.
SMOOTHING_STEPS = 5  # Evens out the pulses of mains buzz.
SHORTEST_STEPS = 9  # Longer than a click is, once it has been smoothed.
FLOOR_PERCENTILE = 5
RISE_DB = 7.0
LEAKAGE_DB = 35.0  # A steady tone leaks into other bands, and there it waxes and wanes.


def activity(samples: Floats, sample_rate: int, within_db: float = np.inf) -> NDArray[np.bool_]:
    """For each step, whether it may be speech, and is `within_db` of the peaks."""
    power = band_power(samples, sample_rate, BAND_EDGES_HZ)
    if len(power) < SHORTEST_STEPS:
        return np.zeros(len(power), bool)
    smooth = sliding(np.mean, power, SMOOTHING_STEPS)
    bands_db, total_db = decibels(smooth), decibels(smooth[:, 1:].sum(axis=1))
    # Digital silence says nothing of the noise: hiss after it would all rise above such a floor.
    is_live = sliding(np.min, total_db, 2 * SHORTEST_STEPS + 1) > SILENT_DB + 1
    floors_db = np.percentile(
        bands_db[is_live] if is_live.any() else bands_db, FLOOR_PERCENTILE, axis=0
    )
    floors_db = np.maximum(floors_db, floors_db.max() - LEAKAGE_DB)
    rises = (bands_db - floors_db)[:, 1:].max(axis=1) > RISE_DB
    lasts = sliding(np.max, sliding(np.min, rises, SHORTEST_STEPS, "constant"), SHORTEST_STEPS)
    return np.asarray(lasts & (total_db > np.percentile(total_db, 95) - within_db))


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Where each run of true values starts, and ends."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]
