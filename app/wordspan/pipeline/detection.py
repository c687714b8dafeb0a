"""Which language a recording is in, from speech in all its parts. A film opens with music."""

from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from wordspan.audio.windows import Window
from wordspan.pipeline.executor import Priority
from wordspan.pipeline.language import SpokenLanguage
from wordspan.pipeline.runner import Runner, window_spec
from wordspan.pipeline.sink import Recognized
from wordspan.pipeline.source import Source
from wordspan.words.word import group

WINDOW_S = 15.0
MAX_KEPT = 64  # Windows. Of a longer recording, at least half as many are kept, evenly spaced.
ENOUGH_WINDOWS, ENOUGH_WORDS = 8, 150  # With words in them.


@dataclass(frozen=True)
class Detection:
    language: str | None
    """`None` without speech, or in a language that the model lacks."""
    confidence: float
    """The share of the words that are in it, each counted by its own confidence."""


async def detect_language(runner: Runner, source: Source) -> Detection:
    spec, options = runner.bundle.spec, runner.options
    windows = _scattered(await _evenly_spaced(source.windows(window_spec(spec, WINDOW_S), options)))
    votes, confidences, voters = Counter[str | None](), defaultdict[str | None, float](float), 0
    async with aclosing(windows), aclosing(runner.recognize(windows, Priority.FILE)) as hypotheses:
        async for window, hypothesis in hypotheses:
            if not (words := group(hypothesis.tokens)[1]):
                continue
            heard = SpokenLanguage()
            heard.hear(Recognized.after(window, hypothesis, words), spec.languages)
            language = None if heard.is_guess(options) else heard.overall(spec, options)
            votes[language] += len(words)
            confidences[language] += sum(word.spoken_confidence for word in words)
            if (voters := voters + 1) >= ENOUGH_WINDOWS and votes.total() >= ENOUGH_WORDS:
                break
    language = max(votes, key=votes.__getitem__, default=None)
    return Detection(language, round(confidences[language] / votes.total(), 2) if language else 0.0)


async def _evenly_spaced(windows: AsyncGenerator[Window]) -> list[Window]:
    """A header may not give the length, so the step doubles whenever too many are kept."""
    kept, seen, step = list[Window](), 0, 1
    async with aclosing(windows):
        async for window in windows:
            if seen % step == 0:
                kept.append(window)
            seen += 1
            if len(kept) > MAX_KEPT:
                kept, step = kept[::2], 2 * step
    return kept


async def _scattered(windows: Sequence[Window]) -> AsyncGenerator[Window]:
    """By the golden ratio, so that however few are taken, they lie all over the recording."""
    left, place = list(windows), 0.5
    while left:
        yield left.pop(int(place * len(left)))
        place = (place + 0.618) % 1
