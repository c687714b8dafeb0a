"""The warnings that say where a transcript is not to be trusted."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from wordspan.audio.energy import runs
from wordspan.text.readings import digit_names
from wordspan.words.clock import Span
from wordspan.words.word import MODEL_RATE, TimedWord

RUN_WORDS, MIN_RUN_WORDS = 8, 3  # A shorter recording is one run. Fewer words say too little.
MIN_CONFIDENCE, WEAK_WORD_CONFIDENCE = 0.7, 0.9
JOIN_S, MAX_WARNINGS = 3.0, 20

MISSED = "there seems to be speech, but no words were recognised."
UNSURE = (
    "the words are probably wrong: the model's confidence is low. The speech may be unclear, or in "
    "a language that the model lacks."
)


def doubts(
    words: Sequence[TimedWord],
    missed: Sequence[Span],
    languages: Iterable[str],
    channel: int | None,
) -> list[str]:
    """For one channel, on the model's clock. `missed` is the speech that gave no words."""
    middles = [word.middle for word in words]
    # A window that overlaps another may have found what that one missed.
    empty = [(a, b) for a, b in missed if bisect_left(middles, b) - bisect_left(middles, a) < 2]
    unsure = _unsure(words, _numerals(tuple(languages)))
    found = sorted([(s, MISSED) for s in _joined(empty)] + [(s, UNSURE) for s in _joined(unsure)])
    warnings = [f"{place(span, channel)}, {doubt}" for span, doubt in found[:MAX_WARNINGS]]
    if more := found[MAX_WARNINGS:]:
        where = place((more[0][0][0], max(end for (_, end), _ in more)), channel)
        warnings.append(f"{where}, words are missing or unsure in {len(more)} more places.")
    return warnings


def place(span: Span, channel: int | None) -> str:
    on_channel = "" if channel is None else f" on channel {channel}"
    return f"From {span[0] / MODEL_RATE:.1f} to {span[1] / MODEL_RATE:.1f} s{on_channel}"


def _unsure(words: Sequence[TimedWord], numerals: frozenset[str]) -> Iterator[Span]:
    """A number's confidence is shared between "8" and "eight", and so says little."""
    words = [w for w in words if not w.letters.isdigit() and w.letters not in numerals]
    if len(words) < MIN_RUN_WORDS:
        return
    confidences, run = np.array([w.confidence for w in words]), np.ones(min(RUN_WORDS, len(words)))
    is_low = np.convolve(confidences, run / len(run), "valid") < MIN_CONFIDENCE
    for start, end in runs(np.convolve(is_low, run) > 0):
        weak = [word for word in words[start:end] if word.confidence < WEAK_WORD_CONFIDENCE]
        yield weak[0].start, weak[-1].end


@cache
def _numerals(languages: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name for language in languages for name in digit_names(language))


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] < JOIN_S * MODEL_RATE:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined
