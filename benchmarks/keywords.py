"""The time that absent keywords add to a transcription, in turns within one run.

The audio is 30 s of the built-in clip, repeated, unless a recording is given:

    python benchmarks/keywords.py [AUDIO]
"""

import sys
import time
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import median

import numpy as np
from machine import processor

import wordspan
from wordspan.audio.sample import SAMPLE_RATE, read_sample
from wordspan.options import DEFAULT_MODEL, MAX_KEYWORDS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.keywords import ABSENT
from support.models import PARAKEET

TURNS = 7
# Made-up words, each with the start of one real word and the end of another.
BLENDS = dict.fromkeys(a[:n] + b[-4:] for b, n, a in product(ABSENT, (2, 4), ABSENT))
LISTS = ([], ABSENT, list(islice(BLENDS, MAX_KEYWORDS)))


def main() -> None:
    print(processor())
    audio = {"audio": np.resize(read_sample(), 30 * SAMPLE_RATE), "sample_rate": SAMPLE_RATE}
    for model in (DEFAULT_MODEL, PARAKEET):
        given = {"audio": sys.argv[1]} if sys.argv[1:] else audio
        transcribe = partial(wordspan.load(model).transcribe, **given)
        seconds = np.zeros((1 + TURNS, len(LISTS)))
        for turn, (index, keywords) in product(range(1 + TURNS), enumerate(LISTS)):
            started = time.perf_counter()
            transcribe(keywords=keywords)
            seconds[turn, index] = time.perf_counter() - started
        warm = seconds[1:]
        for index, keywords in enumerate(LISTS[1:], 1):
            added = median(warm[:, index] / warm[:, 0]) - 1
            print(f"{model}, {len(keywords)} keywords: {added:+.1%} on {median(warm[:, 0]):.2f} s")


if __name__ == "__main__":
    main()
