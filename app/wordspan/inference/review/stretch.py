"""Decoding a stretch of a window again, on its own and with other edges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.level import faded
from wordspan.audio.windows import quietest_cut
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.words.clock import Span
from wordspan.words.word import MODEL_RATE, TimedWord, group, ungroup

Decode = Callable[[Floats], Hypothesis]


@dataclass(frozen=True)
class Padding:
    """What is put on either side of a stretch."""

    seconds: float
    mirrored: bool = False
    fade_s: float = 0.08

    def around(self, samples: Floats, pad: int) -> Floats:
        if self.mirrored:
            return faded(np.pad(samples, pad, "reflect"), pad)
        return np.pad(faded(samples, round(self.fade_s * MODEL_RATE)), pad)


@dataclass(frozen=True, eq=False)
class Stretch:
    """What was found from `start` to `end`, on the window's clock."""

    start: int
    end: int
    words: list[TimedWord]
    log_probs: Floats | None


@dataclass(frozen=True, eq=False)
class WindowAudio:
    """A window's samples, and the model that can listen to them again."""

    samples: Floats
    decode: Decode
    spec: ModelSpec

    def decode_stretch(self, span: Span, padding: Padding) -> Stretch:
        """As much of `span` as fits in a window."""
        frame, rate = self.spec.frame_samples, self.spec.audio.sample_rate
        start, end = span
        start -= start % frame  # New tokens fall on the same grid of frames as the old.
        pad = min(round(padding.seconds * rate), self.spec.window_samples // 4) // frame * frame
        room = self.spec.window_samples - 2 * pad
        if end - start > room:
            end = start + quietest_cut(self.samples[start:], room, frame, rate)
        found = self.decode(padding.around(self.samples[start:end], pad))
        words = group(found.tokens)[1]
        if padding.mirrored:  # That gives words too. Over silence, a word is only a little early.
            words = [word for word in words if pad <= word.middle < pad + end - start]
        tokens = [token.within(start - pad, end, start) for token in ungroup(words)]
        frames = slice(pad // frame, (pad + end - start) // frame)
        log_probs = None if found.log_probs is None else found.log_probs[frames]
        return Stretch(start, end, group(tokens)[1], log_probs)


def with_words(hypothesis: Hypothesis, words: list[TimedWord]) -> Hypothesis:
    """Punctuation that belongs to the window before stays in front."""
    leading, before = group(hypothesis.tokens)
    return hypothesis if words == before else replace(hypothesis, tokens=leading + ungroup(words))


def spliced(hypothesis: Hypothesis, found: Sequence[Stretch], spec: ModelSpec) -> Hypothesis:
    """Alignment reads the frames and not the tokens, so a retry's frames replace the first ones."""
    if hypothesis.log_probs is None:
        return hypothesis
    log_probs = hypothesis.log_probs.copy()
    for stretch in found:
        assert stretch.log_probs is not None
        frames = log_probs[stretch.start // spec.frame_samples :][: len(stretch.log_probs)]
        frames[:] = stretch.log_probs[: len(frames)]
    return replace(hypothesis, log_probs=log_probs)
