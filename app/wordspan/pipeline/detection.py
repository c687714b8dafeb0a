"""Which language a recording is in.

One model transcribes some of it, and the text is identified. A model writes a language that it
lacks in the words of another, and doubts them. Only then is one asked that tells languages by
their sound.
"""

import math
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.families.base import Hypothesis
from wordspan.inference.batch import WindowBatch
from wordspan.inference.identification import Identification
from wordspan.pipeline.executor import Priority, each, in_groups
from wordspan.pipeline.language import SpokenLanguage
from wordspan.pipeline.runner import Runner, window_spec
from wordspan.pipeline.sink import Recognized
from wordspan.pipeline.source import Source
from wordspan.words.word import group

SAMPLE_S = 15.0
MAX_WINDOWS = 64  # That are held. Of a longer recording, half as many at least, evenly spaced.
FIRST_WORDS, SAMPLED_WORDS, SAMPLED_WINDOWS = 20, 150, 8
ASKED_WINDOWS = 3
SURE_CONFIDENCE, MIN_PROBABILITY = 0.85, 0.5
# A model that has the first, and lacks one of the others, may be sure of wrong words.
CLOSE_LANGUAGES = {
    "bg": "mk", "da": "no nn", "es": "ca gl", "hr": "bs sr", "it": "ca", "nl": "af",
    "pt": "ca gl", "ru": "be", "sv": "no nn",
}  # fmt: skip


@dataclass(frozen=True)
class Detection:
    language: str | None = None
    """`None` without speech, or in a language that no model has."""
    confidence: float = 0.0


@dataclass(frozen=True)
class _Vote:
    window: Window
    language: str | None
    confidences: Sequence[float]
    """Of its words."""


async def language_at_start(runner: Runner, source: Source) -> Detection:
    """From the windows that `runner` would begin with."""
    windows = source.windows(window_spec(runner.bundle.spec), runner.options)
    async with aclosing(windows):
        return await _detect(runner, windows, FIRST_WORDS, least_windows=1)


async def language_throughout(runner: Runner, source: Source) -> Detection:
    """From all over the recording, since a film opens with music."""
    spec = window_spec(runner.bundle.spec, SAMPLE_S)
    kept = await _evenly_spaced(source.windows(spec, runner.options))
    return await _detect(runner, each(_scattered(kept)), SAMPLED_WORDS, SAMPLED_WINDOWS)


async def _detect(
    runner: Runner, windows: AsyncGenerator[Window], least_words: int, least_windows: int
) -> Detection:
    identifiers = [b for b in runner.executor.bundles if b.spec.traits.finds_language]
    if runner.bundle in identifiers:
        return await _by_sound(runner, runner.bundle, windows, min(least_windows, ASKED_WINDOWS))
    votes = await _votes(runner, windows, least_words, least_windows)
    by_text = _count(votes)
    if not identifiers or not votes or _is_sure(by_text, runner.bundle):
        return by_text
    wordiest = sorted(votes, key=lambda vote: -len(vote.confidences))
    longest = window_spec(identifiers[0].spec).max_samples
    asked = each(replace(v.window, samples=v.window.samples[:longest]) for v in wordiest)
    by_sound = await _by_sound(runner, identifiers[0], asked, min(least_windows, ASKED_WINDOWS))
    return by_sound if by_sound.confidence >= MIN_PROBABILITY or not by_text.language else by_text


async def _votes(
    runner: Runner, windows: AsyncGenerator[Window], least_words: int, least_windows: int
) -> list[_Vote]:
    """Of the windows with speech. Each pair is heard out, so that no work is begun and dropped."""
    votes: list[_Vote] = []
    async with aclosing(in_groups(windows, 2)) as pairs:
        async for pair in pairs:
            async for window, hypothesis in runner.recognize(each(pair), Priority.FILE):
                vote = _vote(runner, window, hypothesis)
                votes += [vote] if vote.confidences or hypothesis.missed else []
            words = sum(len(vote.confidences) for vote in votes)
            if len(votes) >= MAX_WINDOWS or (len(votes) >= least_windows and words >= least_words):
                break
    return votes


def _vote(runner: Runner, window: Window, hypothesis: Hypothesis) -> _Vote:
    spec, options, words = runner.bundle.spec, runner.options, group(hypothesis.tokens)[1]
    heard = SpokenLanguage()
    heard.hear(Recognized.after(window, hypothesis, words), spec.languages)
    language = None if heard.is_guess(spec, options) else heard.overall(spec, options)
    return _Vote(window, language, [word.spoken_confidence for word in words])


def _count(votes: Sequence[_Vote]) -> Detection:
    """Its confidence is the language's share of the words, each counted by its own."""
    confidences = defaultdict[str | None, list[float]](list)
    for vote in votes:
        confidences[vote.language] += vote.confidences
    language = max(confidences, key=lambda code: len(confidences[code]), default=None)
    words = sum(map(len, confidences.values()))
    return Detection(language, sum(confidences[language]) / words) if language else Detection()


def _is_sure(detection: Detection, bundle: Bundle) -> bool:
    close = CLOSE_LANGUAGES.get(detection.language or "", "").split()
    return detection.confidence >= SURE_CONFIDENCE and set(close) <= set(bundle.languages)


async def _by_sound(
    runner: Runner, identifier: Bundle, windows: AsyncGenerator[Window], count: int
) -> Detection:
    """By the mean probability, over the first `count` windows that hold speech."""
    totals, heard = Counter[str](), 0
    async for window in windows:
        batch = WindowBatch(Identification(identifier.name), (window,))
        async for _, log_probs in runner.executor.map(each([batch]), Priority.FILE):
            totals.update({code: math.exp(log_prob) for code, log_prob in log_probs.items()})
            heard += bool(log_probs)
        if heard == count:
            break
    return next(
        (Detection(code, total / heard) for code, total in totals.most_common()), Detection()
    )


async def _evenly_spaced(windows: AsyncGenerator[Window]) -> list[Window]:
    """A header may not give the length, so the step doubles whenever too many are kept."""
    kept, seen, step = list[Window](), 0, 1
    async with aclosing(windows):
        async for window in windows:
            if seen % step == 0:
                kept.append(window)
            seen += 1
            if len(kept) > MAX_WINDOWS:
                kept, step = kept[::2], 2 * step
    return kept


def _scattered(windows: Sequence[Window]) -> list[Window]:
    """By the golden ratio, so that however few are taken, they lie all over the recording."""
    left = list(windows)
    return [left.pop(int((0.5 + 0.618 * turn) % 1 * len(left))) for turn in range(len(windows))]
