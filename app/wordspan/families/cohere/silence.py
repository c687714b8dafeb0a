"""Keeping silence from the model, which makes up words for it."""

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S
from wordspan.audio.speech import activity
from wordspan.audio.windows import Window
from wordspan.families.spec import ModelSpec

USUAL_S = 0.6  # Utterances begin and end with up to this much, and are heard as they are.
KEPT_S = 0.32  # Of more, this much stays, since a word's edge may be too soft to be detected.


def trimmed(samples: Floats, spec: ModelSpec) -> Window:
    """Without long silence at either end. Empty when there is nothing else."""
    rate = spec.audio.sample_rate
    spoken = np.flatnonzero(activity(samples, rate)) * round(STEP_S * rate)
    if not len(spoken):
        return Window(0, samples[:0])
    first, last, kept = int(spoken[0]), int(spoken[-1]), round(KEPT_S * rate)
    start = first - kept if first > USUAL_S * rate else 0
    start -= start % spec.frame_samples  # Tokens stay on the window's grid of frames.
    end = last + kept if len(samples) - last > USUAL_S * rate else len(samples)
    return Window(start, samples[start:end])
