import numpy as np
import pytest

from support.tokens import GRANITE
from wordspan.audio.sample import TEXT, read_sample
from wordspan.audio.windows import LOOKBEHIND_PAUSE_SAMPLES, Window
from wordspan.bundles.source import catalogue
from wordspan.options import Options
from wordspan.pipeline.live.lookbehind import FILLED_SAMPLES, Lookbehind
from wordspan.words.word import group

SPEECH, SECOND_SENTENCE = read_sample(), 41_600


def test_it_fills_a_short_turn_up_in_whole_frames_and_ends_in_a_pause():
    rng, lookbehind, given = np.random.default_rng(0), Lookbehind(), 0
    for length in rng.integers(1, 120_000, 200):
        window = Window(0, np.ones(length, np.float32))
        before = lookbehind.before(window, GRANITE.spec).lookbehind
        assert len(before) % GRANITE.spec.frame_samples == 0
        assert len(before) + length <= max(FILLED_SAMPLES, length)
        assert not before[-LOOKBEHIND_PAUSE_SAMPLES:].any()
        lookbehind, given = lookbehind.after(window), given + bool(len(before))
        assert len(lookbehind.samples) <= FILLED_SAMPLES
    assert given > 50


def test_a_model_that_loses_words_in_mid_phrase_gets_none():
    window = Window(0, SPEECH[:16_000])
    assert Lookbehind(SPEECH).before(window, catalogue()["parakeet-tdt-0-6b-v3"].spec) is window


@pytest.mark.parametrize("earlier_end", [14_880, 30_000, SECOND_SENTENCE])
def test_its_words_stay_out_of_the_turn_even_where_it_was_cut_off(transcriber, earlier_end):
    model, alone = transcriber._model, Window(0, SPEECH[SECOND_SENTENCE:])
    window = Lookbehind(SPEECH[:earlier_end]).before(alone, model.spec)
    assert len(window.lookbehind)
    own, heard = (group(h.tokens)[1] for h in model.recognize([alone, window], Options()))
    assert [word.letters for word in heard] == TEXT.lower().strip("?").split(". ")[1].split()
    assert [word.start for word in heard] == pytest.approx([w.start for w in own], abs=2600)
