"""Retrying speech that gave no words, with a model that drops what it is told to."""

from dataclasses import replace

import numpy as np
import pytest

from support.media import bursts, music, noise, speech
from support.models import COHERE, PARAKEET
from support.sounds import keypad, ringing, sound
from wordspan.bundles.source import catalogue
from wordspan.families.base import Hypothesis
from wordspan.inference.review import evidence
from wordspan.inference.review.rescue import MAX_RETRIES, rescue
from wordspan.inference.review.stretch import WindowAudio
from wordspan.options import DEFAULT_MODEL
from wordspan.words.tokens import Token

FRAME, RATE = 1280, 16_000
SPECS = {name: manifest.spec for name, manifest in catalogue().items()}


class DroppingModel:
    """Makes a word of each burst of noise, except in the first `dropped` seconds of each call."""

    def __init__(self, *dropped, log_prob=-0.01):
        self.dropped, self.log_prob, self.calls = iter(dropped), log_prob, 0

    def __call__(self, samples):
        self.calls += 1
        first = round(next(self.dropped, 0) * RATE)
        loud = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1) > 0.02
        loud[: first // FRAME] = False
        edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2) * FRAME
        # Each burst has a name of its own, by its sound.
        peaks = [samples[start + FRAME : start + 2 * FRAME].argmax() for start, _ in edges]
        names = [" " + "".join("abcdefghij"[int(digit)] for digit in str(n)) for n in peaks]
        found = zip(edges.tolist(), names, strict=True)
        tokens = [Token(0, start, end, self.log_prob, 1, name) for (start, end), name in found]
        return Hypothesis(tokens, log_probs=np.float32(loud)[:, None])

    def rescued(self, samples, model=PARAKEET):
        def decode(stretch):
            assert len(stretch) <= SPECS[model].window_samples
            return self(stretch)

        return rescue(self(samples), WindowAudio(samples, decode, SPECS[model]))


@pytest.fixture
def bursts_are_speech(monkeypatch):
    monkeypatch.setattr(evidence, "speech_probabilities", lambda x, a, b: np.ones((b - a) // 512))


@pytest.mark.usefixtures("bursts_are_speech")
@pytest.mark.parametrize("model", [name for name in SPECS if SPECS[name].frame_samples == FRAME])
@pytest.mark.parametrize(("count", "dropped"), [(8, [99]), (20, [4.8]), (64, [99])])
def test_dropped_speech_is_recovered_on_the_same_clock(model, count, dropped):
    found, whole = (
        DroppingModel(*dropped).rescued(bursts(count), model),
        DroppingModel()(bursts(count)),
    )
    assert (found.tokens, found.missed) == (whole.tokens, ())
    assert np.array_equal(found.log_probs, whole.log_probs)


@pytest.mark.usefixtures("bursts_are_speech")
def test_a_sentence_that_whisper_skips_is_recovered_even_where_it_is_unsure_throughout():
    found = DroppingModel(4.8, log_prob=-0.5).rescued(bursts(20), "whisper-small")
    assert (len(found.tokens), found.missed) == (20, ())


@pytest.mark.usefixtures("bursts_are_speech")
def test_a_retry_that_fails_too_is_followed_by_another():
    assert DroppingModel(99, 99).rescued(bursts(8)).tokens == DroppingModel()(bursts(8)).tokens


@pytest.mark.usefixtures("bursts_are_speech")
def test_a_retry_of_low_confidence_is_discarded_and_the_speech_is_reported():
    found = DroppingModel(99, log_prob=-1).rescued(bursts(8))
    [(start, end)] = found.missed
    assert found.tokens == []
    assert (start / RATE, end / RATE) == pytest.approx((0, 3.84), abs=0.1)


@pytest.mark.usefixtures("bursts_are_speech")
def test_retries_are_bounded():
    model = DroppingModel(*[99] * 99)
    assert model.rescued(bursts(64)).tokens == []
    assert model.calls == 1 + MAX_RETRIES


@pytest.mark.usefixtures("bursts_are_speech")
def test_words_that_attention_has_only_misplaced_are_not_doubled():
    samples, model = bursts(16), DroppingModel()
    crowded = [
        replace(t, start=i * FRAME, end=(i + 1) * FRAME)
        for i, t in enumerate(model(samples).tokens)
    ]
    found = rescue(Hypothesis(crowded), WindowAudio(samples, model, SPECS[COHERE]))
    assert model.calls > 1
    assert (found.tokens, found.missed) == (crowded, ())


@pytest.mark.parametrize(
    "samples",
    [np.zeros(5 * RATE, np.float32), noise(5, 0.01), sound(keypad, 0), sound(ringing, 0)],
    ids=["silence", "hiss", "a keypad", "ringing"],
)
def test_what_is_no_speech_costs_no_retries_and_is_not_reported(samples):
    model = DroppingModel(99)
    assert model.rescued(samples, DEFAULT_MODEL).missed == ()
    assert model.calls == 1


@pytest.mark.usefixtures("bursts_are_speech")
def test_a_long_pause_costs_no_retries():
    model = DroppingModel()
    model.rescued(np.append(bursts(4), noise(9, 1e-4)))
    assert model.calls == 1


def test_music_is_not_reported_as_speech():
    assert DroppingModel(*[99] * 9).rescued(music(9 * RATE, 0.1), DEFAULT_MODEL).missed == ()


@pytest.mark.usefixtures("bursts_are_speech")
@pytest.mark.parametrize(("first", "kept"), [(" I", True), (" thority", False)])
def test_a_retrys_first_word_goes_only_if_it_is_the_end_of_the_word_before(first, kept):
    samples, model = bursts(6), DroppingModel()
    known = replace(model(samples).tokens[0], text=" authority")

    def decode(stretch):
        tokens = model(stretch).tokens
        return Hypothesis([replace(tokens[0], text=first), *tokens[1:]])

    found = rescue(Hypothesis([known]), WindowAudio(samples, decode, SPECS[PARAKEET]))
    assert (first in [token.text for token in found.tokens]) == kept


def test_a_click_does_not_hide_lost_speech():
    samples = np.concatenate([bursts(1), speech() / 2])
    samples[40_000] = 30
    first = Hypothesis([Token(0, FRAME, 5 * FRAME, -0.01, 1, " word")])
    audio = WindowAudio(samples, lambda stretch: Hypothesis([]), SPECS[PARAKEET])
    [(start, end)] = rescue(first, audio).missed
    assert end - start > 4 * RATE
