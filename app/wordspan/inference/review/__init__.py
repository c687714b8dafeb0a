"""The passes that every window's first hypothesis goes through, whichever model made it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from wordspan.audio.windows import LOOKBEHIND_PAUSE_SAMPLES, Window
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.families.traits import Traits
from wordspan.inference.review.edges import without_false_end, without_false_start
from wordspan.inference.review.lone_word import with_surer_lone_word
from wordspan.inference.review.non_speech import without_non_speech
from wordspan.inference.review.rescue import rescue
from wordspan.inference.review.stretch import Decode, WindowAudio, with_words
from wordspan.inference.review.unvoiced import without_unvoiced
from wordspan.words.word import group, ungroup


@dataclass(frozen=True)
class ReviewPass:
    name: str
    apply: Callable[[Hypothesis, WindowAudio], Hypothesis]
    """Where it finds nothing to do, it returns the hypothesis that it was given."""
    suits: Callable[[Traits], bool] = lambda traits: True


# In this order. benchmarks/ablation.py measures what each mends and spoils.
PASSES = (
    ReviewPass("lone_word", with_surer_lone_word, lambda traits: traits.lone_word_padding_s > 0),
    ReviewPass("false_start", without_false_start, lambda traits: traits.guesses_at_edges),
    ReviewPass("false_end", without_false_end, lambda traits: traits.guesses_at_edges),
    ReviewPass("rescue", rescue),
    ReviewPass("unvoiced", without_unvoiced, lambda traits: traits.is_sure_without_speech),
    ReviewPass("non_speech", without_non_speech, lambda traits: traits.invents_words),
)


def review(window: Window, first: Hypothesis, decode: Decode, spec: ModelSpec) -> Hypothesis:
    """`first` is for the window with its context."""
    audio = WindowAudio(window.samples, decode, spec)
    hypothesis = _up_to_cut(_from_start(first, window), window)
    for review_pass in PASSES:
        if review_pass.suits(spec.traits):
            hypothesis = review_pass.apply(hypothesis, audio)
    return hypothesis


def _from_start(hypothesis: Hypothesis, window: Window) -> Hypothesis:
    """Without the lookbehind's words. One that is emitted a little early lies in its pause."""
    if not len(window.lookbehind):
        return hypothesis
    start, end = len(window.lookbehind), len(window.with_lookahead)
    words = group(hypothesis.tokens)[1]
    own = ungroup(word for word in words if word.start >= start - LOOKBEHIND_PAUSE_SAMPLES // 2)
    return replace(hypothesis, tokens=[token.within(-start, end) for token in own])


def _up_to_cut(hypothesis: Hypothesis, window: Window) -> Hypothesis:
    """The lookahead's words belong to the next window. The first is noted, for its capital."""
    if not len(window.lookahead):
        return hypothesis
    words = group(hypothesis.tokens)[1]
    count = sum(word.start < len(window.samples) for word in words)
    next_word = words[count].text if count < len(words) else None
    return with_words(replace(hypothesis, next_word=next_word), words[:count])
