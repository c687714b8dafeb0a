"""Dropping the words that nobody said: for tones and music, and at the edge of a tight cut."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean

from wordspan.arrays import Floats
from wordspan.audio.windows import quietest_cut
from wordspan.families.spec import ModelSpec
from wordspan.inference.review.evidence import Evidence
from wordspan.inference.review.stretch import Decode, Padding, decode_stretch
from wordspan.words.word import MODEL_RATE, TimedWord

PHRASE_PAUSE_S, MARGIN_S = 0.8, 0.16
# No model makes up this many different words and is sure of them all. It does repeat one.
SURE_CONFIDENCE, SURE_WORDS = 0.9, 3
MIN_VOICE_S = 0.09
WEAK_CONFIDENCE, WEAK_SPEECH_PROBABILITY = 0.65, 0.45

EDGE_CONFIDENCE, EDGE_S = 0.6, 1.0  # A word as weak as this, so near an edge, is tried again.
EDGE_CONTEXT_S, EDGE_PADDING = 6.0, Padding(0.48)
EDGE_TOKENS = 2  # A guess is a common word. A longer one is an unknown word that was really said.
SAME_PLACE_S = 0.4


def without_non_speech(words: Sequence[TimedWord], samples: Floats) -> list[TimedWord]:
    """Without those that the model is unsure of, where the audio shows no voice either."""
    dropped: set[TimedWord] = set()
    for phrase in _phrases(words):
        sure = {word.letters for word in phrase if word.confidence >= SURE_CONFIDENCE}
        if len(sure) < SURE_WORDS and _is_noise(phrase, samples, is_alone=True):
            dropped.update(phrase)
            continue
        for run in _doubtful_runs(phrase):
            if _is_noise(run, samples, is_alone=False):
                dropped.update(run)
    return [word for word in words if word not in dropped] if dropped else list(words)


def _phrases(words: Sequence[TimedWord]) -> Iterator[Sequence[TimedWord]]:
    pause = PHRASE_PAUSE_S * MODEL_RATE
    breaks = [i for i in range(1, len(words)) if words[i].start - words[i - 1].end >= pause]
    return (words[start:end] for start, end in pairwise([0, *breaks, len(words)]) if words)


def _doubtful_runs(phrase: Sequence[TimedWord]) -> Iterator[list[TimedWord]]:
    """Weak or repeated words, for a tone may run straight into speech."""
    letters = [None, *(word.letters for word in phrase), None]

    def is_doubtful(index: int) -> bool:
        is_repeated = letters[index + 1] in (letters[index], letters[index + 2])
        return is_repeated or phrase[index].confidence < SURE_CONFIDENCE

    for doubtful, indices in groupby(range(len(phrase)), is_doubtful):
        if doubtful and len(run := [phrase[index] for index in indices]) < len(phrase):
            yield run


def _is_noise(words: Sequence[TimedWord], samples: Floats, *, is_alone: bool) -> bool:
    margin = round(MARGIN_S * MODEL_RATE) if is_alone else 0
    evidence = Evidence(samples, max(words[0].start - margin, 0), words[-1].end + margin)
    confidence = fmean(word.confidence for word in words)
    if is_alone and confidence < SURE_CONFIDENCE and evidence.is_machine:
        return True
    if evidence.is_tonal:
        return evidence.speech_s < MIN_VOICE_S
    is_weak = is_alone and confidence < WEAK_CONFIDENCE
    return is_weak and evidence.peak_probability < WEAK_SPEECH_PROBABILITY


def without_false_end(
    words: Sequence[TimedWord], samples: Floats, decode: Decode, spec: ModelSpec
) -> list[TimedWord]:
    """A transducer guesses how a sentence goes on, unless there is silence to show that it ends."""
    if len(words) < 2 or not _is_weak_edge(words[-1], len(samples) - words[-1].end):
        return list(words)
    reach, start = round(EDGE_CONTEXT_S * MODEL_RATE), 0
    if len(samples) > reach:
        start = len(samples) - quietest_cut(samples[::-1], reach, spec.frame_samples, MODEL_RATE)
    again = decode_stretch(samples, (start, len(samples)), EDGE_PADDING, decode, spec).words
    if (twin := _twin_if_last(words[-2], words[-1], again)) is None:
        return list(words)
    return [*words[:-2], twin]  # With its own span and mark, which the false word had spoilt.


def without_false_start(
    words: Sequence[TimedWord], samples: Floats, decode: Decode, spec: ModelSpec
) -> list[TimedWord]:
    if len(words) < 2 or not _is_weak_edge(words[0], words[0].start):
        return list(words)
    reach, end = round(EDGE_CONTEXT_S * MODEL_RATE), len(samples)
    if end > reach:
        end = quietest_cut(samples, reach, spec.frame_samples, MODEL_RATE)
    again = decode_stretch(samples, (0, end), EDGE_PADDING, decode, spec).words
    if (twin := _twin_if_last(words[1], words[0], again[::-1])) is None:
        return list(words)
    return [twin, *words[2:]]


def _is_weak_edge(word: TimedWord, from_edge: int) -> bool:
    is_near = from_edge < EDGE_S * MODEL_RATE
    return is_near and word.confidence < EDGE_CONFIDENCE and len(word.scored) <= EDGE_TOKENS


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
