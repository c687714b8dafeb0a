"""Dropping the word that a model guesses at the edge of a tight cut.

A transducer guesses how a sentence goes on, unless there is silence to show that it ends. So a weak
word at an edge is decoded again beside silence, and is dropped if it doesn't come back.
"""

from collections.abc import Sequence

from wordspan.arrays import Floats
from wordspan.audio.windows import quietest_cut
from wordspan.families.base import Hypothesis
from wordspan.inference.review.stretch import Padding, WindowAudio, with_words
from wordspan.words.word import MODEL_RATE, TimedWord, group

WEAK_CONFIDENCE, EDGE_S = 0.6, 1.0  # A word as weak as this, so near an edge, is tried again.
CONTEXT_S, PADDING = 6.0, Padding(0.48)
MAX_TOKENS = 2  # A guess is a common word. A longer one is an unknown word that was really said.
SAME_PLACE_S = 0.4


def without_false_end(hypothesis: Hypothesis, audio: WindowAudio) -> Hypothesis:
    words, end = group(hypothesis.tokens)[1], len(audio.samples)
    if len(words) < 2 or not _is_weak_edge(words[-1], end - words[-1].end):
        return hypothesis
    start = end - _context_length(audio.samples[::-1], audio.spec.frame_samples)
    again = audio.decode_stretch((start, end), PADDING).words
    twin = _twin_if_last(words[-2], words[-1], again)
    if twin is None:
        return hypothesis
    # The twin has its own span and mark, which the false word had spoilt.
    return with_words(hypothesis, [*words[:-2], twin])


def without_false_start(hypothesis: Hypothesis, audio: WindowAudio) -> Hypothesis:
    words = group(hypothesis.tokens)[1]
    if len(words) < 2 or not _is_weak_edge(words[0], words[0].start):
        return hypothesis
    end = _context_length(audio.samples, audio.spec.frame_samples)
    again = audio.decode_stretch((0, end), PADDING).words
    twin = _twin_if_last(words[1], words[0], again[::-1])
    if twin is None:
        return hypothesis
    return with_words(hypothesis, [twin, *words[2:]])


def _context_length(samples: Floats, frame_samples: int) -> int:
    """How many of the first samples to decode again."""
    longest = round(CONTEXT_S * MODEL_RATE)
    if len(samples) <= longest:
        return len(samples)
    return quietest_cut(samples, longest, frame_samples, MODEL_RATE)


def _is_weak_edge(word: TimedWord, from_edge: int) -> bool:
    is_near = from_edge < EDGE_S * MODEL_RATE
    return is_near and word.confidence < WEAK_CONFIDENCE and len(word.scored) <= MAX_TOKENS


def _twin_if_last(
    inner: TimedWord, outer: TimedWord, again: Sequence[TimedWord]
) -> TimedWord | None:
    """`inner` as the retry has it, if that has no `outer` beyond it, nor a surer word instead."""
    for word in reversed(again):
        is_there = abs(word.start - inner.start) <= SAME_PLACE_S * MODEL_RATE
        if word.letters == inner.letters and is_there:
            return word
        if word.letters == outer.letters or word.confidence > outer.confidence:
            break
    return None
