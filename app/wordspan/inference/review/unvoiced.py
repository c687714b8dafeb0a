"""Dropping the thanks and credits that a model writes, and is sure of, where nobody speaks."""

from wordspan.families.base import Hypothesis
from wordspan.inference.review.evidence import Evidence
from wordspan.inference.review.non_speech import phrases
from wordspan.inference.review.stretch import WindowAudio, with_words
from wordspan.words.word import MODEL_RATE, group

MARGIN = round(0.3 * MODEL_RATE)
MIN_SPEECH_PROBABILITY = 0.2
MAX_PHRASE_S = 10.0  # Nothing that is made up has been seen to follow the audio for longer.


def without_unvoiced(hypothesis: Hypothesis, audio: WindowAudio) -> Hypothesis:
    kept = []
    for phrase in phrases(group(hypothesis.tokens)[1]):
        start, end = max(phrase[0].start - MARGIN, 0), phrase[-1].end + MARGIN
        is_long = end - start > MAX_PHRASE_S * MODEL_RATE
        if is_long or Evidence(audio.samples, start, end).may_be_speech(MIN_SPEECH_PROBABILITY):
            kept += phrase
    return with_words(hypothesis, kept)
