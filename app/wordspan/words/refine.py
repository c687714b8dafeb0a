"""Moving a word's edges from the encoder's frames to where it is heard.

A model marks a word with a few spikes inside it, so its frames start late and end early.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.words.grouping import Heard

STEP_S = 0.01
LEAD_S = 0.05
MAX_TAIL_S = 0.6
DROP_DB = 25.0
FLOOR_PERCENTILE = 5
ABOVE_FLOOR_DB = 6.0


def refine(words: Sequence[Heard], level_db: Floats, sample_rate: int) -> list[Heard]:
    """Start each word a little earlier, and let it run on to the next unless the level drops.

    `level_db` is the window's level in steps of `STEP_S`.
    """
    if not words or not len(level_db):
        return list(words)
    step, lead, tail = (round(s * sample_rate) for s in (STEP_S, LEAD_S, MAX_TAIL_S))
    floor_db = float(np.percentile(level_db, FLOOR_PERCENTILE)) + ABOVE_FLOOR_DB
    starts = [max(word.start - lead, 0) for word in words]
    refined = []
    for word, start, limit in zip(words, starts, [*starts[1:], len(level_db) * step], strict=True):
        peak_db = level_db[start // step : word.end // step].max(initial=floor_db)
        after = level_db[word.end // step : (word.end + tail) // step]
        quiet = np.flatnonzero(after < max(peak_db - DROP_DB, floor_db))
        end = word.end + step * int(quiet[0] if len(quiet) else len(after))
        refined.append(replace(word, start=start, end=min(end, limit)))
    return refined
