"""Mixing channels down without letting them cancel."""

import numpy as np

from wordspan.arrays import Floats

MEMORY = 0.7  # How much of what earlier blocks showed still counts after each new one.
OPPOSED, ALIKE = -0.4, 0.2  # Correlations. Between them, a channel keeps the polarity it had.


class Mixer:
    """The mean of the channels, with any that is wired the wrong way round turned back."""

    def __init__(self, channels: int) -> None:
        self._covariance = np.zeros((channels, channels))
        self._signs = np.ones(channels, np.float32)

    def mix(self, block: Floats) -> Floats:
        """`[channels, samples]` to mono."""
        if len(block) == 1:
            return np.asarray(block[0])
        block = np.ascontiguousarray(block)
        self._learn(np.diff(block).astype(np.float64))  # Differences have no offset and little hum.
        return np.asarray((block * self._signs[:, None]).mean(axis=0))

    def _learn(self, changes: np.ndarray) -> None:
        self._covariance = MEMORY * self._covariance + np.einsum("at,bt->ab", changes, changes)
        spread = np.sqrt(self._covariance.diagonal()) + 1e-20
        lead = int(spread.argmax())
        correlation = self._covariance[lead] / spread / spread[lead]
        self._signs[correlation < OPPOSED] = -self._signs[lead]
        self._signs[correlation > ALIKE] = self._signs[lead]
