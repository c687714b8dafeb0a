"""The end of a stream's earlier turns, for a model to hear before the next.

A short turn alone gives a model little to go by, and it makes more errors there than in a file.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.level import faded
from wordspan.audio.windows import LOOKBEHIND_PAUSE_SAMPLES, Window
from wordspan.families.spec import ModelSpec
from wordspan.words.word import MODEL_RATE

# With the turn itself. That is less than a live window, so the slowest final is no slower for it.
FILLED_SAMPLES = round(5.12 * MODEL_RATE)
LEAST_SAMPLES, FADE_SAMPLES = MODEL_RATE, 480


@dataclass(frozen=True, eq=False)
class Lookbehind:
    samples: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def after(self, window: Window) -> "Lookbehind":
        own = window.samples[: len(window.samples) - window.overlap]
        return Lookbehind(np.append(self.samples, own)[-FILLED_SAMPLES:])

    def before(self, window: Window, spec: ModelSpec) -> Window:
        """In whole frames, so that the window's own stay on their grid."""
        room = min(FILLED_SAMPLES, spec.window_samples) - len(window.with_lookahead)
        length = min(room, len(self.samples) + LOOKBEHIND_PAUSE_SAMPLES)
        length -= length % spec.frame_samples
        if length < LEAST_SAMPLES or not spec.traits.can_start_in_mid_phrase:
            return window
        speech = faded(self.samples[LOOKBEHIND_PAUSE_SAMPLES - length :], FADE_SAMPLES)
        return replace(window, lookbehind=np.pad(speech, (0, LOOKBEHIND_PAUSE_SAMPLES)))
