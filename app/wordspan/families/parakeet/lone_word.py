"""Recognising a word that is said alone, such as an answer to a menu, in a known language.

With so little to go by, Parakeet guesses: another language's word, or a listener's "okay" or "hi".
The right word is nearly always among its next best, so a beam search takes the greedy one's place.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, decibels, power
from wordspan.audio.level import faded
from wordspan.families.parakeet.search import DecoderState, Step
from wordspan.keywords.tree import top_classes
from wordspan.text.readings import digit_names
from wordspan.text.spelling import fold
from wordspan.words.clock import Span
from wordspan.words.word import MODEL_RATE

MAX_WORD_S, WORD_RANGE_DB, MARGIN_S = 1.0, 35.0, 0.08
FADE_SAMPLES = 160
BEAM, BEAM_NATS, MAX_TOKENS = 8, 12.0, 8
# In nats. Digits are said alone far more often than the model's training speech shows.
DIGIT_BONUS = 6.0
SILENCE_COST = 3.0  # There is a sound, and whether it is speech is judged later.


@dataclass(frozen=True)
class _Path:
    log_prob: float
    letters: bytes
    steps: tuple[Step, ...]
    """Without the blanks."""
    state: DecoderState


def word_span(samples: Floats, frame_samples: int) -> Span | None:
    """Where the sound is, if there is no more of it than one word."""
    level_db, step = decibels(power(samples, MODEL_RATE)), round(STEP_S * MODEL_RATE)
    if not len(level_db):
        return None
    loud = np.flatnonzero(level_db > level_db.max() - WORD_RANGE_DB) * step
    if loud[-1] - loud[0] > MAX_WORD_S * MODEL_RATE:
        return None
    margin = round(MARGIN_S * MODEL_RATE)
    start = max(int(loud[0]) - margin, 0) // frame_samples * frame_samples
    return start, min(int(loud[-1]) + margin, len(samples))


def padded(samples: Floats, span: Span, frame_samples: int) -> tuple[Floats, int]:
    """The word alone, and the sample of the window at which that clip begins.

    The features are normalised over the clip. Of all paddings, one frame suits a word best.
    """
    start, end = span
    return np.pad(faded(samples[start:end], FADE_SAMPLES), frame_samples), start - frame_samples


def search(state: DecoderState, languages: Collection[str]) -> Sequence[Step]:
    """The likeliest steps of the likeliest spelling. All of a spelling's paths count for it."""
    names = [pair for language in sorted(languages) for pair in enumerate(digit_names(language))]
    numerals = {fold(str(digit)): fold(name) for digit, name in names}
    bonuses = {fold(name): DIGIT_BONUS for _, name in names} | {b"": -SILENCE_COST}
    prefixes = {digit[:end] for digit in (*bonuses, *numerals) for end in range(len(digit) + 1)}
    found = defaultdict[bytes, list[_Path]](list)
    for path in _finished(state, prefixes):
        found[numerals.get(path.letters, path.letters)].append(path)
    best = max(found, key=lambda s: _joined(found[s]).log_prob + bonuses.get(s, 0), default=b"")
    return _joined(found[best]).steps if best else ()


def _finished(state: DecoderState, prefixes: Collection[bytes]) -> Iterator[_Path]:
    paths, best_log_prob = [_Path(0.0, b"", (), state)], -np.inf
    while paths := [p for p in paths if not p.state.is_done and len(p.steps) <= MAX_TOKENS]:
        alike = defaultdict[tuple[int, ...], list[_Path]](list)
        for path in _extended(paths, prefixes, best_log_prob - BEAM_NATS):
            alike[path.state.frame, *(step.id for step in path.steps)].append(path)
        paths = list(map(_joined, alike.values()))
        for path in (path for path in paths if path.state.is_done):
            best_log_prob = max(best_log_prob, path.log_prob)
            yield path


def _extended(
    paths: Sequence[_Path], prefixes: Collection[bytes], least_log_prob: float
) -> Iterator[_Path]:
    """The best ways one step further. Those that may become a digit have a beam of their own."""
    resources, taken = paths[0].state.resources, Counter[bool]()
    ways = [(log_prob, path, token) for path in paths for token, log_prob in _ways(path)]
    for log_prob, path, token in sorted(ways, key=lambda way: -way[0]):
        letters = path.letters + resources.pieces[token].letters
        if log_prob > least_log_prob and taken[letters in prefixes] < BEAM:
            taken[letters in prefixes] += 1
            step, is_blank = path.state.step(token), token == resources.spec.decode.blank_token_id
            steps = path.steps if is_blank else (*path.steps, step)
            yield _Path(log_prob, letters, steps, path.state.after(step))


def _ways(path: _Path) -> list[tuple[int, float]]:
    best = path.log_prob + path.state.step(path.state.best).log_prob
    return [(token, best - penalty) for token, penalty in top_classes(path.state.scores, BEAM_NATS)]


def _joined(paths: Sequence[_Path]) -> _Path:
    """The best, with the probability of them all."""
    total = float(np.logaddexp.reduce([path.log_prob for path in paths]))
    return replace(max(paths, key=lambda path: path.log_prob), log_prob=total)
