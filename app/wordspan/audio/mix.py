"""Mixing channels to mono, for the sake of the speech in them.

A film has its dialogue in the centre, and its music and effects all around. But a recorder's tracks
get the same names, from their count alone. So what the channels hold decides: a film's background
fills two or more alike, while a person's microphone rises and falls, and stands out from the others
or at least from the centre.
"""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats

COVARIANCE_DECAY, DECAY_SAMPLES = 0.7, 32_768
OPPOSED, ALIKE = -0.4, 0.2  # Correlations. Between them, a channel keeps the polarity it had.
CENTRE, REAR = "FC", ("BL", "BR", "BC", "SL", "SR", "TFL", "TFR", "TBL", "TBR")
CENTRE_GAIN, REAR_GAIN = 20.0, 0.3  # In a film.
UNUSED_DB = 30.0  # A centre this far under the loudest channel holds only noise.
FRAME_SAMPLES = 2048
MICROPHONE_DB = 7.0  # Beside the centre, how far one stands out from the next loudest.
QUIET_CENTRE_DB = 20.0  # No film has its dialogue this far under its music.
SPEECH_RANGE_DB = 10.0  # Noise doesn't rise and fall by this much.


class Mixer:
    """A weighted mean, with any channel that is wired the wrong way round turned back."""

    def __init__(self, channels: int, layout: Sequence[str] = ()) -> None:
        """`layout` has FFmpeg's names for the channels' positions, if they are known."""
        self._covariance = np.zeros((channels, channels))
        self._signs = np.ones(channels, np.float32)
        names = np.array(layout or [""] * channels)
        self._is_centre = names == CENTRE
        self._film_gains = np.where(np.isin(names, REAR), REAR_GAIN, 1).astype(np.float32)
        self._film_gains[self._is_centre] = CENTRE_GAIN
        self._is_surround = channels > 2 and bool(np.ptp(self._film_gains))
        self._has_microphones = False

    def mix(self, block: Floats) -> Floats:
        """`[channels, samples]` to mono."""
        if len(block) == 1:
            return np.asarray(block[0])
        block = np.ascontiguousarray(block)
        changes = np.diff(block).astype(np.float64)  # These have no offset, and little hum.
        self._follow_polarity(changes)
        if self._is_surround and changes.shape[1] >= FRAME_SAMPLES:
            self._follow_content(changes)
        weights = self._signs * self._gains()
        return np.asarray((block * weights[:, None]).sum(0) / self._film_gains.sum())

    def _gains(self) -> Floats:
        if self._has_microphones:  # The centre keeps its level, so that the change is not heard.
            return np.full_like(self._film_gains, self._film_gains.max())
        power = self._covariance.diagonal()
        is_unused = self._is_centre & (power <= power.max() * _ratio(-UNUSED_DB))
        return np.where(is_unused, np.float32(1), self._film_gains)

    def _follow_polarity(self, changes: np.ndarray) -> None:
        decay = COVARIANCE_DECAY ** (changes.shape[1] / DECAY_SAMPLES)
        self._covariance = decay * self._covariance + np.einsum("at,bt->ab", changes, changes)
        spread = np.sqrt(self._covariance.diagonal()) + 1e-20
        lead = int(spread.argmax())
        correlation = self._covariance[lead] / spread / spread[lead]
        self._signs[correlation < OPPOSED] = -self._signs[lead]
        self._signs[correlation > ALIKE] = self._signs[lead]

    def _follow_content(self, changes: np.ndarray) -> None:
        """A steady sound beside a quiet centre changes nothing: it may be a long vowel."""
        whole = changes.shape[1] - changes.shape[1] % FRAME_SAMPLES
        power = changes[:, :whole].reshape(len(changes), -1, FRAME_SAMPLES).var(axis=2)
        others, centre = power[~self._is_centre], power[self._is_centre].sum()
        varies = others.max(axis=1) > others.min(axis=1) * _ratio(SPEECH_RANGE_DB)
        voice = others[varies].sum(axis=1).max(initial=0)
        *_, second, loudest = np.sort(others, axis=0).sum(axis=1)
        if voice > min(second * _ratio(MICROPHONE_DB), centre * _ratio(QUIET_CENTRE_DB)):
            self._has_microphones = True
        elif loudest < centre * _ratio(QUIET_CENTRE_DB):
            self._has_microphones = False


def _ratio(decibels: float) -> float:
    """Of powers."""
    return float(10 ** (decibels / 10))
