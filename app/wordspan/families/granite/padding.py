"""Silence around audio that is cut tightly, which Granite would mishear."""

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import decibels, power
from wordspan.families.spec import ModelSpec

SHORT_S, PADDING_S = 1.5, 0.96  # A clip this short gets this much on both sides.
TAIL_S = 0.16  # Without it, a word that runs to the audio's end is often lost.
LAST_STEPS, SPEECH_DB = 10, 30.0  # Speech runs to the end if these steps come this near the peak.
FADE_S = 0.03  # A hard cut against silence is a click, which sounds like a consonant.


def padding_frames(samples: Floats, spec: ModelSpec) -> tuple[int, int]:
    """Before and after, as far as the longest window has room."""
    rate, frame = spec.audio.sample_rate, spec.frame_samples
    room = max(spec.window_samples - len(samples), 0)
    if len(samples) < SHORT_S * rate:
        frames = min(round(PADDING_S * rate), room // 2) // frame if len(samples) else 0
        return frames, frames
    level_db = decibels(power(samples, rate))
    ends_in_speech = level_db[-LAST_STEPS:].max() > level_db.max() - SPEECH_DB
    return 0, min(round(TAIL_S * rate), room) // frame if ends_in_speech else 0


def padded(samples: Floats, before: int, after: int, spec: ModelSpec) -> Floats:
    if not after:
        return samples
    position = np.arange(len(samples), dtype=np.float32)
    gain = np.minimum(position / (FADE_S * spec.audio.sample_rate), 1)
    faded = (samples - samples.mean()) * gain[::-1] * (gain if before else 1)
    return np.pad(faded, (before * spec.frame_samples, after * spec.frame_samples))
