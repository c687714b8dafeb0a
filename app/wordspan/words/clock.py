"""From the model's clock to the recording's."""

from collections.abc import Sequence
from dataclasses import replace

from wordspan.words.word import TimedWord

Span = tuple[int, int]


def rescale(sample: int, from_rate: int, to_rate: int) -> int:
    """The nearest sample at another rate: halves round up, and nothing is negative."""
    return max(0, (2 * sample * to_rate + from_rate) // (2 * from_rate))


def to_seconds(sample: int, sample_rate: int) -> float:
    return rescale(sample, sample_rate, 1000) / 1000


def at_rate(
    words: Sequence[TimedWord], rate: int, bounds: Span, *, overlap: bool
) -> list[TimedWord]:
    """The words on a recording's own clock, between two of its samples."""
    first, last = bounds
    spans = [
        (max(rescale(w.start, w.sample_rate, rate), first), rescale(w.end, w.sample_rate, rate))
        for w in words
    ]
    fitted = (_within if overlap else _disjoint)(spans, last)
    return [
        replace(word, start=start, end=end, sample_rate=rate)
        for word, (start, end) in zip(words, fitted, strict=True)
    ]


def _within(spans: Sequence[Span], samples: int) -> list[Span]:
    """Move spans as little as it takes for each to hold some of `samples`, and nothing else."""
    starts = [min(start, samples - 1) for start, _ in spans]
    ends = [min(end, samples) for _, end in spans]
    return [(start, max(end, start + 1)) for start, end in zip(starts, ends, strict=True)]


def _disjoint(spans: Sequence[Span], samples: int) -> list[Span]:
    """As `_within`, and each span also ends before the next one starts."""
    starts: list[int] = []
    for index, (start, _) in enumerate(spans):
        room_for_the_rest = samples - (len(spans) - index)
        starts.append(min(max(start, starts[-1] + 1 if starts else 0), room_for_the_rest))
    limits = [*starts[1:], samples]
    return [
        (start, min(max(end, start + 1), limit))
        for start, (_, end), limit in zip(starts, spans, limits, strict=False)
    ]
