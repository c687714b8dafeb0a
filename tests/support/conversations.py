"""Conversations made from read speech, and how well speaker labels fit them."""

from collections import defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment

from support.models import read_16k

RATE = 16_000


def by_reader(rows):
    readers = defaultdict(list)
    for row in rows:
        readers[row["speaker"]].append(row)
    return {name: own for name, own in sorted(readers.items()) if len(own) >= 3}


def mixed(turns, rng):
    """Of `(speaker, samples, gap_s)`, in which a negative gap is an overlap."""
    audio, spans = np.zeros(0, np.float32), []
    for speaker, samples, gap_s in turns:
        start = max(len(audio) + round(gap_s * RATE), 0)
        audio = np.pad(audio, (0, max(start + len(samples) - len(audio), 0)))
        audio[start : start + len(samples)] += samples
        spans.append(
            {"speaker": speaker, "start": start / RATE, "end": (start + len(samples)) / RATE}
        )
    return audio + rng.normal(0, 2e-4, len(audio)).astype(np.float32), spans


def levelled(row):
    samples = read_16k(row["audio"])
    return samples * np.float32(0.04 / samples.std())


def quick_exchanges(rows, people, seed, words_of):
    """After each whole utterance come one to three turns of one to five words.

    Those are cut from other utterances, at the times that `words_of(samples)` gives.
    """
    rng, readers, turns = np.random.default_rng(seed), by_reader(rows), []
    cast = rng.choice(list(readers), people, replace=False).tolist()
    own = {name: [levelled(row) for row in rng.permutation(readers[name])[:3]] for name in cast}
    spare = {name: words_of(own[name][2]) for name in cast}

    def some_words(name):
        count = min(rng.integers(1, 6), len(spare[name]))
        run = spare[name][rng.integers(len(spare[name]) - count + 1) :][:count]
        return own[name][2][run[0].start_sample : run[-1].end_sample]

    for index, name in ((index, name) for index in range(2) for name in cast):
        whole = own[name][index]
        words = words_of(whole)
        turns.append(
            (name, whole[words[0].start_sample : words[-1].end_sample], rng.uniform(0.05, 0.4))
        )
        for _ in range(rng.integers(1, 4)):
            name = str(rng.choice([other for other in cast if other != name]))
            turns.append((name, some_words(name), rng.uniform(0.05, 0.4)))
    return mixed(turns, rng)


def wrong_speakers(turns, words):
    """Of `(speaker, start_s, end_s)`: those labelled as nobody who was talking, and all judged.

    Labels go to people one to one, in the way that fits best.
    """
    people, labels = sorted({t["speaker"] for t in turns}), sorted({word[0] for word in words})
    agreeing, judged = np.zeros((len(labels), len(people)), int), 0
    for label, start_s, end_s in words:
        talking = {t["speaker"] for t in turns if t["start"] <= (start_s + end_s) / 2 <= t["end"]}
        agreeing[labels.index(label), [people.index(name) for name in talking]] += 1
        judged += bool(talking)
    return judged - agreeing[linear_sum_assignment(agreeing, maximize=True)].sum(), judged
