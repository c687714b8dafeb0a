"""An attention decoder hallucinates on silence, so it gets no more than an utterance has."""

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, activity
from wordspan.audio.windows import Window
from wordspan.families.spec import ModelSpec

USUAL_SILENCE_S = 0.6
KEPT_SILENCE_S = 0.32  # A word's edge may be too soft to be detected.


def trim_silence(samples: Floats, spec: ModelSpec) -> Window:
    """Without long silence at either end. Empty when there is nothing else."""
    rate = spec.audio.sample_rate
    active = np.flatnonzero(activity(samples, rate)) * round(STEP_S * rate)
    if not len(active):
        return Window(0, samples[:0])
    first, last = int(active[0]), int(active[-1])
    kept_samples = round(KEPT_SILENCE_S * rate)
    start, end = 0, len(samples)
    if first > USUAL_SILENCE_S * rate:
        start = first - kept_samples
        start -= start % spec.frame_samples  # Tokens stay on the window's grid of frames.
    if len(samples) - last > USUAL_SILENCE_S * rate:
        end = last + kept_samples
    return Window(start, samples[start:end])
