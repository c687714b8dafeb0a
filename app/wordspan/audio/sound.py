"""Following a live stream's sound by its energy. Unlike Silero, this notices a whisper.

It notices clatter and music too, which are left for a model to reject, as they are in a file.
"""

from collections import deque

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import BAND_EDGES_HZ, LEAKAGE_DB, SILENT_DB, decibels
from wordspan.audio.vad import CHUNK_SAMPLES, SAMPLE_RATE

WINDOW = np.blackman(CHUNK_SAMPLES).astype(np.float32)
EDGES = np.searchsorted(np.fft.rfftfreq(CHUNK_SAMPLES, 1 / SAMPLE_RATE), BAND_EDGES_HZ)
SMOOTHING_CHUNKS = 3
FLOOR_CHUNKS = 96  # Within three seconds, speech falls back to the noise.
FLOOR_PERCENTILE = 10
RISE_DB = 8.0
SHORTEST_CHUNKS = SMOOTHING_CHUNKS + 1  # Longer than a click is, once it has been smoothed.


class SoundDetector:
    def __init__(self) -> None:
        self.level_db = SILENT_DB
        """Of the last chunk, without hum and rumble."""
        self._recent = deque[Floats](maxlen=SMOOTHING_CHUNKS)
        self._history_db = deque[Floats](maxlen=FLOOR_CHUNKS)
        self._risen_chunks = 0

    def __call__(self, chunk: Floats) -> bool:
        """Whether some band has stayed well above the level to which it keeps returning."""
        spectrum = np.fft.rfft((chunk - chunk.mean()) * WINDOW, norm="forward")
        bands = np.add.reduceat(np.abs(spectrum) ** 2, EDGES)[:-1]
        self.level_db = float(decibels(bands[1:].sum()))
        self._recent.append(bands)
        bands_db = decibels(np.mean(self._recent, axis=0))
        self._history_db.append(bands_db)
        floors_db = np.sort(self._history_db, axis=0)[
            len(self._history_db) * FLOOR_PERCENTILE // 100
        ]
        floors_db = np.maximum(floors_db, floors_db.max() - LEAKAGE_DB)
        has_risen = (bands_db - floors_db)[1:].max() > RISE_DB
        self._risen_chunks = self._risen_chunks + 1 if has_risen else 0
        return self._risen_chunks >= SHORTEST_CHUNKS
