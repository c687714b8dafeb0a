"""Made-up tokens and words for the tests of pure logic."""

import math

import numpy as np

from wordspan.assembler import Assembler
from wordspan.audio.reader import Summary
from wordspan.audio.windows import Window
from wordspan.bundles.catalogue import catalogue
from wordspan.bundles.model import WindowResult
from wordspan.options import Options
from wordspan.words.tokens import Token

FRAME = 1280
GRANITE = catalogue()["granite-5-ctc"]


def tokens(*texts, probability=0.5):
    """One on each frame."""
    log_prob = math.log(probability)
    return [Token(i, i * FRAME, (i + 1) * FRAME, log_prob, 1, t) for i, t in enumerate(texts)]


def assemble(*windows, rate=16_000, samples=None, tag=None, **options):
    """The transcript of `(start, tokens)` windows of silence, each 100 frames long."""
    assembler = Assembler("test", GRANITE, Options(**{"spans": "frames"} | options))
    for start, found in windows:
        window = Window(start, np.zeros(100 * FRAME, np.float32))
        assembler.add(window, WindowResult(tuple(found), tag, None))
    return assembler.finish(Summary(rate, samples or rate * 3600, ()))
