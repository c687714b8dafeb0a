"""Long recordings with known word times, joined from short ones."""

from statistics import fmean

import numpy as np

from support.models import read_16k

RATE = 16_000


def joined(rows, unread=()):
    """The audio, and each word as `(text, start, end)`. Those of `unread` rows have no times."""
    clips, words, offset_s = [], [], 0.0
    for index, row in enumerate(rows):
        if index in unread:
            words += [(word["word"], None, None) for word in row["words"]]
            continue
        words += [(w["word"], w["start"] + offset_s, w["end"] + offset_s) for w in row["words"]]
        clips.append(read_16k(row["audio"]))
        offset_s += len(clips[-1]) / RATE
    return np.concatenate(clips), words


def boundary_ms(found, words):
    """The mean error of starts and ends, over the words that were said."""
    pairs = [(f, start, end) for f, (_, start, end) in zip(found, words, strict=True) if end]
    return 500 * fmean(abs(f.start - start) + abs(f.end - end) for f, start, end in pairs)
