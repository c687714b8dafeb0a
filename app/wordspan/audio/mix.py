"""Mixing channels to mono, for the sake of the speech in them."""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats

COVARIANCE_DECAY, DECAY_SAMPLES = 0.7, 32_768
OPPOSED, ALIKE = -0.4, 0.2  # Correlations. Between them, a channel keeps the polarity it had.
# A film has its dialogue in the centre, and its music and effects all around. No channel is left
# out, since a recorder's tracks get these names too, and a faint voice is raised again later.
CENTRE, REAR = "FC", ("BL", "BR", "BC", "SL", "SR", "TFL", "TFR", "TBL", "TBR")
CENTRE_GAIN, REAR_GAIN = 20.0, 0.3
UNUSED_DB = 30.0  # A centre this far under the loudest channel holds only noise.


class Mixer:
    """A weighted mean, with any channel that is wired the wrong way round turned back."""

    def __init__(self, channels: int, layout: Sequence[str] = ()) -> None:
        """`layout` has FFmpeg's names for the channels' positions, if they are known."""
        self._covariance = np.zeros((channels, channels))
        self._signs = np.ones(channels, np.float32)
        names = np.array(layout or [""] * channels)
        self._centre = np.flatnonzero(names == CENTRE)
        self._gains = np.where(np.isin(names, REAR), REAR_GAIN, 1).astype(np.float32)
        self._total_gain = self._gains.sum() + (CENTRE_GAIN - 1) * len(self._centre)

    def mix(self, block: Floats) -> Floats:
        """`[channels, samples]` to mono."""
        if len(block) == 1:
            return np.asarray(block[0])
        block = np.ascontiguousarray(block)
        self._adapt(np.diff(block).astype(np.float64))  # Differences have no offset and little hum.
        return np.asarray((block * (self._signs * self._gains)[:, None]).sum(0) / self._total_gain)

    def _adapt(self, changes: np.ndarray) -> None:
        decay = COVARIANCE_DECAY ** (changes.shape[1] / DECAY_SAMPLES)
        self._covariance = decay * self._covariance + np.einsum("at,bt->ab", changes, changes)
        spread = np.sqrt(self._covariance.diagonal()) + 1e-20
        lead = int(spread.argmax())
        correlation = self._covariance[lead] / spread / spread[lead]
        self._signs[correlation < OPPOSED] = -self._signs[lead]
        self._signs[correlation > ALIKE] = self._signs[lead]
        in_use = spread[self._centre] > spread[lead] * 10 ** (-UNUSED_DB / 20)
        self._gains[self._centre] = np.where(in_use, CENTRE_GAIN, 1)
