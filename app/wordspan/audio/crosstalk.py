"""Muting a channel where it holds only what has leaked into it from another.

A leak is a weaker copy of the other channel's energy in every band, perhaps late and reverberant.
A voice of the channel's own, however faint, soon rises out of that copy in some band.
"""

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, activity, band_power, decibels, runs, sliding
from wordspan.audio.windows import Window, WindowSpec

BAND_EDGES_HZ = (100, 250, 400, 550, 700, 900, 1100, 1400, 1750, 2200, 2700, 3400, 4800, 7600)
MAX_DELAY_STEPS = 50  # A telephone line's echo.
DECAY_DB = 1.2  # For each step: a room whose reverberation lasts half a second.
SOURCE_RANGE_DB, GAIN_PERCENTILE, FLOOR_STEPS = 15.0, 25, 61
LEAST_LOSS_DB = 4.0  # Channels that are closer than this are one stereo picture.
# Own sound is this far over the leak, with this much of the power.
EXCESS_DB, OWN_SHARE = 9.0, 0.25
SMOOTHING_STEPS, FADE_STEPS, SYLLABLE_STEPS = 3, 7, 21
CLEAR_OF_FLOOR, CLEAR_OF_LEAK = 8.0, 3.0  # In power.
BLIP_STEPS, DIP_STEPS, EDGE_STEPS, LEAD_STEPS = 13, 21, 4, 40


class Crosstalk:
    """Keeps each channel's recent energy, for as far back as a window can reach."""

    def __init__(self, channels: int, spec: WindowSpec) -> None:
        self._rate, self._step = spec.sample_rate, round(STEP_S * spec.sample_rate)
        self._frame = spec.frame_samples
        self._kept_steps = spec.max_samples // self._step + MAX_DELAY_STEPS + 1
        self._rest = np.zeros((channels, 0), np.float32)
        self._power = np.zeros((channels, MAX_DELAY_STEPS, len(BAND_EDGES_HZ) - 1), np.float32)
        self._first_step = -MAX_DELAY_STEPS

    def feed(self, block: Floats) -> None:
        """`[channels, samples]`, before the windows that they complete are asked about."""
        pending = np.hstack([self._rest, block])
        whole = pending.shape[1] - pending.shape[1] % self._step
        self._rest, old = pending[:, whole:], self._power[:, -self._kept_steps :]
        self._first_step += self._power.shape[1] - old.shape[1]
        new = [band_power(signal[:whole], self._rate, BAND_EDGES_HZ) for signal in pending]
        self._power = np.hstack([old, np.stack(new)])

    def muted(self, window: Window) -> Window:
        """With silence in place of what has only leaked, and empty if that is all it holds."""
        samples, first = window.with_lookahead, window.start // self._step - self._first_step
        if (steps := len(samples) // self._step) < SYLLABLE_STEPS or window.channel is None:
            return window
        power = self._power[:, first - MAX_DELAY_STEPS : first + steps]
        others = np.delete(power, window.channel, axis=0).max(axis=0)
        is_own = _own_sound(power[window.channel, MAX_DELAY_STEPS:], others)
        if is_own.all():
            return window
        gains = sliding(np.mean, is_own, FADE_STEPS)
        gain = np.interp(np.arange(len(samples)) / self._step - 0.5, np.arange(steps), gains)
        samples, count = np.asarray(samples * gain, np.float32), len(window.samples)
        if not (activity(window.samples, self._rate) & is_own[: count // self._step]).any():
            return Window(window.start, samples[:0], window.channel)
        # Seconds of zeros would cost time, and skew a model that normalises its features.
        lead = max(int(is_own.argmax()) - LEAD_STEPS, 0) * self._step // self._frame * self._frame
        own, lookahead = samples[lead:count], samples[count:]
        overlap = min(window.overlap, len(own))
        return Window(window.start + lead, own, window.channel, overlap, lookahead)


def _own_sound(own: Floats, others: Floats) -> NDArray[np.bool_]:
    """Both are `[steps, bands]` of power, and `others` begins `MAX_DELAY_STEPS` earlier."""
    own_db, others_db = (decibels(sliding(np.mean, p, SMOOTHING_STEPS)) for p in (own, others))
    first = MAX_DELAY_STEPS - _delay(own_db, others_db)
    steps = slice(first, first + len(own))
    rings_db = _reverberated(sliding(np.max, others_db, SMOOTHING_STEPS))
    source_db = np.maximum(rings_db[steps], rings_db[MAX_DELAY_STEPS:])  # It may come both ways.
    leak_db = source_db + _gains_db(own_db, others_db[steps])
    floor_db = sliding(np.max, sliding(np.min, own_db, FLOOR_STEPS), FLOOR_STEPS)
    excess_db = np.where(own_db > np.maximum(leak_db, floor_db) + EXCESS_DB, own_db, -np.inf)
    total, excess, source, leak, floor = map(
        _total, (own_db, excess_db, source_db, leak_db, floor_db)
    )
    is_loudest = total > source * 10 ** (-LEAST_LOSS_DB / 10)
    is_own = _whole_words(is_loudest | (excess > OWN_SHARE * total))
    if is_own.all():
        return is_own
    # Between stretches of leak, there must be more than noise, or than a band that rings.
    is_clear = total > np.maximum(floor * CLEAR_OF_FLOOR, leak * CLEAR_OF_LEAK * ~is_loudest)
    for start, end in runs(is_own):
        is_own[start:end] = is_clear[start:end].any()
    return is_own


def _total(bands_db: Floats) -> Floats:
    """The power of all bands, over a syllable."""
    return sliding(np.mean, (10 ** (bands_db / 10)).sum(axis=1), SYLLABLE_STEPS)


def _whole_words(is_own: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Without blips, and with a word's soft edges and dips, which may be as weak as the leak."""
    lasts = sliding(np.max, sliding(np.min, is_own, BLIP_STEPS), BLIP_STEPS)
    return sliding(np.min, sliding(np.max, lasts, DIP_STEPS + 2 * EDGE_STEPS), DIP_STEPS)


def _delay(own_db: Floats, others_db: Floats) -> int:
    """That at which the two channels' onsets agree best, in steps."""
    own, others = (np.diff(db, axis=0).clip(0, EXCESS_DB) for db in (own_db, others_db))
    # The channel's own speech would drown a faint leak's onsets.
    recent_db = sliding(np.max, others_db.max(axis=1), 2 * MAX_DELAY_STEPS + 1)[MAX_DELAY_STEPS:]
    loudness_db = sliding(np.max, own_db.max(axis=1), SYLLABLE_STEPS)
    own = (own - own.mean(axis=0)) * (loudness_db < recent_db - LEAST_LOSS_DB)[1:, None]
    shifted = (others[MAX_DELAY_STEPS - delay :][: len(own)] for delay in range(MAX_DELAY_STEPS))
    return int(np.argmax([np.einsum("tb,tb", own, onsets) for onsets in shifted]))


def _reverberated(bands_db: Floats) -> Floats:
    fall_db = DECAY_DB * np.arange(len(bands_db))[:, None]
    return np.asarray(np.maximum.accumulate(bands_db + fall_db) - fall_db, np.float32)


def _gains_db(own_db: Floats, source_db: Floats) -> Floats:
    """The leak's, for each band: the channel's level in its lulls, while the source is loud."""
    is_loud = source_db > source_db.max(axis=0) - SOURCE_RANGE_DB
    gains_db = np.nanpercentile(np.where(is_loud, own_db - source_db, np.nan), GAIN_PERCENTILE, 0)
    return np.asarray(gains_db.clip(max=0), np.float32)
