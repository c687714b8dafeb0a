"""The clips on which Whisper is held to transformers' tokens."""

import numpy as np

from support.speech import sentences
from wordspan.audio.sample import OTHER_VOICE, read_sample

# Each clip's name, and the language that the model is told. A wrong one takes it to rarer tokens.
PROMPTED = [("sample", "en"), ("other voice", "en"), ("sentences", "en"), ("sample", "de")]


def clip_named(name):
    if name == "sentences":
        return np.concatenate([samples for _, samples in sentences()[:5]])
    return read_sample(OTHER_VOICE) if name == "other voice" else read_sample()
