"""A second look at a word that is said alone, such as an answer to a menu.

With so little to go by, the silence around a word changes what a model hears. No one length of it
is right for all words, so a second is tried, and the surer answer stays.
"""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, decibels, power
from wordspan.families.base import Hypothesis
from wordspan.inference.review.stretch import Padding, WindowAudio, spliced, with_words
from wordspan.words.clock import Span
from wordspan.words.word import MODEL_RATE, TimedWord, group

MAX_WORD_S, WORD_RANGE_DB, MARGIN_S = 1.0, 35.0, 0.08
FADE_S = 0.01  # A longer one would take a consonant with it.
SURE_CONFIDENCE = 0.9


def with_surer_lone_word(hypothesis: Hypothesis, audio: WindowAudio) -> Hypothesis:
    words = group(hypothesis.tokens)[1]
    if not words or _least_confidence(words) >= SURE_CONFIDENCE:
        return hypothesis
    span = _word_span(audio.samples)
    if not span:
        return hypothesis
    padding = Padding(audio.spec.traits.lone_word_padding_s, fade_s=FADE_S)
    again = audio.decode_stretch(span, padding)
    if _least_confidence(again.words) <= _least_confidence(words):
        return hypothesis
    return spliced(with_words(hypothesis, again.words), [again], audio.spec)


def _least_confidence(words: Sequence[TimedWord]) -> float:
    return min((word.spoken_confidence for word in words), default=0.0)


def _word_span(samples: Floats) -> Span | None:
    """Where the sound is, if there is no more of it than one word."""
    level_db = decibels(power(samples, MODEL_RATE))
    if not len(level_db):
        return None
    loud_s = np.flatnonzero(level_db > level_db.max() - WORD_RANGE_DB) * STEP_S
    if loud_s[-1] - loud_s[0] > MAX_WORD_S:
        return None
    start = round((loud_s[0] - MARGIN_S) * MODEL_RATE)
    end = round((loud_s[-1] + MARGIN_S) * MODEL_RATE)
    return max(start, 0), min(end, len(samples))
