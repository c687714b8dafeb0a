"""The warnings that say where a transcript is not to be trusted."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from wordspan.audio.energy import runs
from wordspan.text.readings import digit_names
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words.clock import Span
from wordspan.words.word import MODEL_RATE, TimedWord

RUN_WORDS, MIN_RUN_WORDS = 8, 3  # A shorter recording is one run. Fewer words say too little.
MIN_CONFIDENCE, WEAK_WORD_CONFIDENCE = 0.7, 0.9
MIN_EMPTY_S = 0.4
JOIN_S, MAX_WARNINGS = 3.0, 20


def is_doubted(word: TimedWord) -> bool:
    return word.spoken_confidence < WEAK_WORD_CONFIDENCE


def without_numerals(words: Sequence[TimedWord], languages: Iterable[str]) -> list[TimedWord]:
    """A number's confidence is shared between "8" and "eight", and so says little."""
    names = _numerals(tuple(languages))
    return [word for word in words if not word.letters.isdigit() and word.letters not in names]


def doubts(
    words: Sequence[TimedWord],
    missed: Sequence[Span],
    languages: Iterable[str],
    channel: int | None,
) -> list[TranscriptWarning]:
    """For one channel, on the model's clock. `missed` is the speech that gave no words."""
    found = [(span, Kind.MISSED_SPEECH) for span in _still_empty(missed, words)]
    unsure = _unsure(without_numerals(words, languages))
    found += [(span, Kind.LOW_CONFIDENCE) for span in _joined(unsure)]
    found.sort(key=lambda pair: pair[0])

    warnings = [
        placed(TranscriptWarning(kind), span, channel) for span, kind in found[:MAX_WARNINGS]
    ]
    if more := [span for span, _ in found[MAX_WARNINGS:]]:
        rest = TranscriptWarning(Kind.MORE_DOUBTS, facts={"count": len(more)})
        warnings.append(placed(rest, (more[0][0], max(end for _, end in more)), channel))
    return warnings


def placed(warning: TranscriptWarning, span: Span, channel: int | None) -> TranscriptWarning:
    """`span` is on the model's clock."""
    start, end = span
    return replace(warning, start_s=start / MODEL_RATE, end_s=end / MODEL_RATE, channel=channel)


def _still_empty(missed: Iterable[Span], words: Sequence[TimedWord]) -> Iterator[Span]:
    """Each between two words. A window that overlaps another may have found what that missed."""
    middles = [word.middle for word in words]
    by_next_word = defaultdict[int, list[Span]](list)
    for start, end in missed:
        first, last = bisect_left(middles, start), bisect_left(middles, end)
        if last - first >= 2:
            continue
        for index in range(first, last + 1):
            empty_start = max(start, words[index - 1].end) if index else start
            empty_end = min(end, words[index].start) if index < len(words) else end
            if empty_end - empty_start >= min(MIN_EMPTY_S * MODEL_RATE, end - start):
                by_next_word[index].append((empty_start, empty_end))
    for spans in by_next_word.values():
        yield from _joined(spans)


def _unsure(words: Sequence[TimedWord]) -> Iterator[Span]:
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
