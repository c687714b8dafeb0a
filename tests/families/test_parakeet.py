"""Parakeet's real weights."""

import json
from dataclasses import replace

import pytest

import wordspan
from support.media import noise
from support.models import PARAKEET, Bucketed, on_onnx, read_16k
from support.speech import plain, shared, speech_set
from wordspan.families.mel import nemo_features
from wordspan.families.parakeet.driver import TransducerDriver

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def parakeet(parakeet_transcriber):
    return parakeet_transcriber


def test_fp32_gives_the_published_steps_and_text_whatever_the_padding():
    folder = shared("contracts/parakeet-tdt-0.6b-v3")
    expected = json.loads((folder / "expected.json").read_text())
    samples, model = read_16k(folder / expected["audio"]["file"]), on_onnx(PARAKEET, "fp32")
    features = nemo_features(samples, model.spec.audio)
    published = expected["statistics"]["input_features"]
    assert (features.min(), features.max()) == pytest.approx(
        (published["min"], published["max"]), abs=1e-3
    )
    for buckets in ((743,), (1536,), (3072,)):
        sessions = model.resources.sessions | {
            "encoder": Bucketed(model.resources.sessions["encoder"], buckets)
        }
        steps = list(TransducerDriver(replace(model.resources, sessions=sessions)).steps(samples))
        assert [step.id for step in steps] == expected["sequences"][1:]
        assert [step.duration for step in steps] == expected["durations"][1:]
    assert (
        wordspan.Transcriber(model).transcribe(samples, sample_rate=16_000).text == expected["text"]
    )


def test_clips_that_start_and_end_in_mid_speech_keep_their_words_and_clock(parakeet):
    found = total = 0
    for row in (row for row in speech_set("aligned") if row["duration"] > 6):
        samples = read_16k(row["audio"])
        for start, end in ((1, 5), (2, 6)):
            clip = samples[start * 16_000 : end * 16_000]
            words = parakeet.transcribe(clip, sample_rate=16_000).words
            for spoken in (w for w in row["words"] if start <= w["start"] and w["end"] <= end):
                near = (w for w in words if abs(start + w.start - spoken["start"]) < 0.3)
                found += any(plain(w.word) == plain(spoken["word"]) for w in near)
                total += 1
    assert found >= 0.9 * total


def test_hiss_has_no_words(parakeet):
    assert parakeet.transcribe(noise(5, 0.02), sample_rate=16_000).text == ""
