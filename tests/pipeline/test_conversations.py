"""Real interviews. `-s` prints the figures of docs/accuracy.md."""

import importlib

import numpy as np
import pytest

from support.speech import shared, speech_set
from wordspan.audio.reader import WindowReader
from wordspan.audio.source import open_recording
from wordspan.families.base import Hypothesis
from wordspan.inference.review.rescue import rescue
from wordspan.inference.review.stretch import WindowAudio, with_words
from wordspan.options import Options
from wordspan.pipeline.runner import window_spec
from wordspan.warnings import Kind
from wordspan.words.doubts import doubts
from wordspan.words.word import MODEL_RATE, group

pytestmark = pytest.mark.slow
FILLERS = ("um", "uh")


@pytest.mark.parametrize("fixture", ["transcriber", "parakeet_transcriber"])
def test_speakers_and_warnings(fixture, request, monkeypatch):
    monkeypatch.syspath_prepend(shared("tools"))
    figures_of = importlib.import_module("interviews").figures
    transcriber, rows = request.getfixturevalue(fixture), speech_set("interviews")
    transcripts = [transcriber.transcribe(row["audio"], speakers="auto") for row in rows]
    answers = [transcript.to_dict() for transcript in transcripts]
    for row, answer in zip(rows, answers, strict=True):
        print(row["audio"].stem, figures_of([row], [answer]))
    figures = figures_of(rows, answers)
    print(figures)
    assert (figures["speakers"], figures["warnings"] <= 4) == ([2, 2], True)
    assert figures["wrong_speaker"] <= 0.5
    assert figures["short_replies"] >= 90
    assert figures["wer"] <= 8.5


def found_cuts(model, path, rng):
    """For phrases of three to eight words that no retry gets back, whether a warning has them."""
    with open_recording(path) as recording:
        windows = list(WindowReader(recording, window_spec(model.spec), split=False))
    for window in windows:
        [hypothesis] = model.recognize([window], Options())
        words = group(hypothesis.tokens)[1]
        deaf = WindowAudio(window.samples, lambda samples: Hypothesis([]), model.spec)
        for count in rng.integers(3, 9, 6 * (len(words) > 8)):
            first = rng.integers(len(words) - count)
            cut, kept = words[first : first + count], words[:first] + words[first + count :]
            if not any(word.letters in FILLERS for word in cut):
                missed = rescue(with_words(hypothesis, kept), deaf).missed
                start_s, end_s = cut[0].start / MODEL_RATE, cut[-1].end / MODEL_RATE
                warnings = (
                    w for w in doubts(kept, missed, [], None) if w.kind is Kind.MISSED_SPEECH
                )
                yield any(w.start_s < end_s and start_s < w.end_s for w in warnings)


@pytest.mark.parametrize("fixture", ["transcriber", "parakeet_transcriber"])
def test_most_phrases_that_are_lost_get_a_warning(fixture, request):
    model, found = request.getfixturevalue(fixture)._model, []
    for row in speech_set("interviews"):
        found += found_cuts(model, row["audio"], np.random.default_rng(0))
        print(f"With {row['audio'].stem}: {sum(found)} of {len(found)} phrases")
    assert np.mean(found) >= 0.8
