"""Bringing speech to the level at which models were trained. Ordinary audio is left as it is."""

from dataclasses import replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, decibels, power, runs, sliding
from wordspan.audio.windows import Window

# Of the loudest syllables, in dB of full scale. They are moved just far enough to lie in it.
USUAL_DB = (-30.0, 0.0)
SYLLABLE_STEPS, SYLLABLE_DB = 9, 10.0
PHRASE_STEPS = 151  # A dip shorter than this is a pause, or a weak word, and no other voice.
FAINT_DB = 15.0  # A voice further than this under the loudest is raised to this.
SILENCE_DB = 70.0
NOISE_DB = 40.0  # But never so far that the noise around it comes closer than this.


def levelled_window(window: Window, sample_rate: int) -> Window:
    samples, count = levelled(window.with_lookahead, sample_rate), len(window.samples)
    return replace(window, samples=samples[:count], lookahead=samples[count:])


def faded(samples: Floats, count: int) -> Floats:
    """In and out, each over `count` samples. A hard cut against silence is a click."""
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    return np.asarray(samples * np.minimum(from_edge / count, 1) ** 2, np.float32)


def levelled(samples: Floats, sample_rate: int) -> Floats:
    steps = power(samples, sample_rate)
    if not len(steps):
        return samples
    level_db = decibels(sliding(np.mean, steps, SYLLABLE_STEPS))
    peak_db = float(level_db.max())
    # Filling the dips, and shaving the peaks, both keep the step between two voices where it is.
    voice_db = sliding(np.min, sliding(np.max, level_db, PHRASE_STEPS), PHRASE_STEPS)
    noise_db = sliding(np.max, sliding(np.min, level_db, PHRASE_STEPS), PHRASE_STEPS)
    gain_db = np.minimum(peak_db - FAINT_DB - voice_db, peak_db - NOISE_DB - noise_db).clip(min=0)
    # No voice is this faint. Raising such a silence would only blow up the recording's offset.
    gain_db[voice_db < peak_db - SILENCE_DB] = 0
    # A pause is faint too, but no syllable rises from it.
    in_syllable = level_db > np.maximum(voice_db - SYLLABLE_DB, noise_db + SYLLABLE_DB)
    for start, end in runs(gain_db > 0):
        if np.count_nonzero(in_syllable[start:end]) < 2 * SYLLABLE_STEPS:
            gain_db[start:end] = 0
    gain_db += np.clip(peak_db, *USUAL_DB) - peak_db
    if not gain_db.any():
        return samples
    middles = (np.arange(len(steps)) + 0.5) * STEP_S * sample_rate
    gain = np.interp(np.arange(len(samples)), middles, 10 ** (gain_db / 20))
    return np.asarray((samples - samples.mean()) * gain, np.float32)
