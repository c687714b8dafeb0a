"""Dropping the words that a model makes up for tones and music."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean

from wordspan.arrays import Floats
from wordspan.families.base import Hypothesis
from wordspan.inference.review.evidence import MIN_VOICE_S, SURE_WORDS, Evidence
from wordspan.inference.review.stretch import WindowAudio, with_words
from wordspan.words.word import MODEL_RATE, TimedWord, group

PHRASE_PAUSE_S, MARGIN_S = 0.8, 0.16
SURE_CONFIDENCE = 0.9
WEAK_CONFIDENCE, WEAK_SPEECH_PROBABILITY = 0.65, 0.45


def without_non_speech(hypothesis: Hypothesis, audio: WindowAudio) -> Hypothesis:
    """Without the words that the model is unsure of, where the audio shows no voice either."""
    words = group(hypothesis.tokens)[1]
    dropped: set[TimedWord] = set()
    for phrase in phrases(words):
        sure = {word.letters for word in phrase if word.confidence >= SURE_CONFIDENCE}
        if len(sure) < SURE_WORDS and _is_noise(phrase, audio.samples, is_alone=True):
            dropped.update(phrase)
            continue
        for run in _doubtful_runs(phrase):
            if _is_noise(run, audio.samples, is_alone=False):
                dropped.update(run)
    if not dropped:
        return hypothesis
    return with_words(hypothesis, [word for word in words if word not in dropped])


def phrases(words: Sequence[TimedWord]) -> list[list[TimedWord]]:
    found: list[list[TimedWord]] = []
    for word in words:
        if not found or word.start - found[-1][-1].end >= PHRASE_PAUSE_S * MODEL_RATE:
            found.append([])
        found[-1].append(word)
    return found


def _doubtful_runs(phrase: Sequence[TimedWord]) -> Iterator[list[TimedWord]]:
    """Weak or repeated words, for a tone may run straight into speech."""
    letters = [None, *(word.letters for word in phrase), None]

    def is_doubtful(index: int) -> bool:
        is_repeated = letters[index + 1] in (letters[index], letters[index + 2])
        return is_repeated or phrase[index].confidence < SURE_CONFIDENCE

    for doubtful, indices in groupby(range(len(phrase)), is_doubtful):
        run = [phrase[index] for index in indices]
        if doubtful and len(run) < len(phrase):
            yield run


def _is_noise(words: Sequence[TimedWord], samples: Floats, *, is_alone: bool) -> bool:
    margin = round(MARGIN_S * MODEL_RATE) if is_alone else 0
    evidence = Evidence(samples, max(words[0].start - margin, 0), words[-1].end + margin)
    confidence = fmean(word.confidence for word in words)
    if is_alone and confidence < SURE_CONFIDENCE and evidence.is_machine:
        return True
    if evidence.is_tonal:
        return not evidence.has_speech(MIN_VOICE_S)
    is_weak = is_alone and confidence < WEAK_CONFIDENCE
    return is_weak and not evidence.may_be_speech(WEAK_SPEECH_PROBABILITY)
