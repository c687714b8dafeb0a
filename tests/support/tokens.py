"""Made-up tokens, and the real runner on them, for the tests of pure logic."""

import math
from pathlib import Path

import numpy as np

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.source import catalogue
from wordspan.families.base import Hypothesis
from wordspan.options import Options
from wordspan.pipeline.executor import LocalExecutor, run_sync
from wordspan.pipeline.runner import Runner
from wordspan.words.tokens import Token

FRAME = 1280
GRANITE = catalogue()["granite-5-ctc"]


class Replay(LocalExecutor):
    """A source of given windows, and an executor that answers each with its given hypothesis."""

    def __init__(self, hypotheses, info):
        super().__init__()
        self.hypotheses, self.info, self.expected_s = hypotheses, info, None
        self.sample_rate = info.sample_rate

    async def windows(self, spec, options):
        for window in self.hypotheses:
            yield window

    async def map(self, batches, priority):
        async for batch in batches:
            for window in batch.windows:
                yield window, self.hypotheses[window]


def tokens(*texts, probability=0.5):
    """One on each frame."""
    log_prob = math.log(probability)
    return [Token(i, i * FRAME, (i + 1) * FRAME, log_prob, 1, t) for i, t in enumerate(texts)]


def result_of(*windows, rate=16_000, samples=None, tag=None, cased=False, **options):
    """Of `(start, tokens)` windows of silence, each 100 frames long."""
    silence = np.zeros(100 * FRAME, np.float32)
    hypotheses = {
        Window(start, silence): Hypothesis(list(found), tag, is_cased=cased)
        for start, found in windows
    }
    replay = Replay(hypotheses, AudioInfo(rate, samples or rate * 3600))
    bundle, options = Bundle("test", GRANITE, Path()), Options(**{"spans": "frames"} | options)
    return run_sync(Runner(replay, bundle, options).transcribe(replay))


def assemble(*windows, **options):
    return result_of(*windows, **options).to_transcript()
