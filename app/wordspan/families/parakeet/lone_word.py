"""Padding a word that is said alone, such as an answer to a menu.

Parakeet's features are normalised over the clip, so the silence around a word changes its sound.
"""

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, decibels, power
from wordspan.audio.level import faded
from wordspan.words.clock import Span
from wordspan.words.word import MODEL_RATE

MAX_WORD_S, WORD_RANGE_DB, MARGIN_S = 1.0, 35.0, 0.08
FADE_SAMPLES = 160


def word_span(samples: Floats, frame_samples: int) -> Span | None:
    """Where the sound is, if there is no more of it than one word."""
    level_db, step = decibels(power(samples, MODEL_RATE)), round(STEP_S * MODEL_RATE)
    if not len(level_db):
        return None
    loud = np.flatnonzero(level_db > level_db.max() - WORD_RANGE_DB) * step
    if loud[-1] - loud[0] > MAX_WORD_S * MODEL_RATE:
        return None
    margin = round(MARGIN_S * MODEL_RATE)
    start = max(int(loud[0]) - margin, 0) // frame_samples * frame_samples
    return start, min(int(loud[-1]) + margin, len(samples))


def padded(samples: Floats, span: Span, frame_samples: int) -> tuple[Floats, int]:
    """The word alone, and the sample of the window at which that clip begins.

    Of all paddings, one frame suits a word best.
    """
    start, end = span
    return np.pad(faded(samples[start:end], FADE_SAMPLES), frame_samples), start - frame_samples
