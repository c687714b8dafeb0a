"""Both real models, on a minute of speech from `scripts/make_test_speech.py`. Any clone has it."""

import json
from difflib import SequenceMatcher

import numpy as np
import pytest

from support.invariants import check_invariants
from support.speech import DATA, plain, word_errors

AUDIO = DATA / "speech/sentences.opus"
WORDS = list(map(json.loads, AUDIO.with_suffix(".jsonl").read_text().splitlines()))
TEXT = " ".join(word["word"] for word in WORDS)


@pytest.fixture(
    scope="module",
    params=[
        "transcriber",
        "parakeet_transcriber",
        "onnx_transcriber",
        pytest.param("onnx_parakeet_transcriber", marks=pytest.mark.slow),
    ],
)
def transcript(request):
    return request.getfixturevalue(request.param).transcribe(AUDIO)


def check_spans(words):
    """Of the words that are right. Unrefined spans would be 70 ms out or more, on average."""
    ours, theirs = (
        [" ".join(plain(text)) for text in texts]
        for texts in ([word.word for word in words], TEXT.split())
    )
    errors_ms = [
        (1000 * (found.start - true["start"]), 1000 * (found.end - true["end"]))
        for first, true_first, size in SequenceMatcher(None, ours, theirs).get_matching_blocks()
        for found, true in zip(words[first:][:size], WORDS[true_first:][:size], strict=True)
    ]
    mean_ms, worst_ms = np.abs(errors_ms).mean(), np.abs(errors_ms).max()
    print(f"{len(errors_ms)} words: {mean_ms:.1f} ms on average, {worst_ms:.0f} ms at worst")
    assert len(errors_ms) >= 0.98 * len(WORDS)
    assert mean_ms <= 45
    assert worst_ms <= 300


def test_the_word_error_rate(transcript):
    check_invariants(transcript.to_dict())
    assert (transcript.language, transcript.warnings) == ("en", ())
    assert word_errors(TEXT, transcript.text) <= 0.02 * len(WORDS)


def test_the_spans(transcript):
    check_spans(transcript.words)


def test_the_spans_of_the_aligned_text(transcriber):
    check_spans(transcriber.align(AUDIO, TEXT).words)
