"""The checks that every window's first hypothesis goes through, whichever model made it."""

from dataclasses import replace

from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.inference.review import hallucination
from wordspan.inference.review.rescue import rescue
from wordspan.inference.review.stretch import Decode, with_words
from wordspan.words.word import group


def review(window: Window, first: Hypothesis, decode: Decode, spec: ModelSpec) -> Hypothesis:
    """`first` is for the window's samples and its lookahead together."""
    samples, words = window.samples, group(first.tokens)[1]
    if len(window.lookahead):
        count = sum(word.start < len(samples) for word in words)
        first = replace(first, next_word=words[count].text if words[count:] else None)
        words = words[:count]
    if spec.traits.guesses_at_edges:
        words = hallucination.without_false_start(words, samples, decode, spec)
        words = hallucination.without_false_end(words, samples, decode, spec)
    rescued = rescue(samples, with_words(first, words), decode, spec)
    return with_words(rescued, hallucination.without_non_speech(group(rescued.tokens)[1], samples))
