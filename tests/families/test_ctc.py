import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.frames import VOCABULARY, frames
from support.media import noise
from support.tokens import GRANITE
from wordspan.families.base import Resources
from wordspan.families.granite.driver import CtcDriver, collapse
from wordspan.options import Options
from wordspan.words.tokens import render
from wordspan.words.word import group


def pieces(classes):
    found = collapse(classes, [1.0] * len(classes), blank=0, frame_samples=10)
    return [(token.id, token.start, token.end) for token in found]


def confidence(classes, probabilities):
    found = collapse(classes, probabilities, blank=0, frame_samples=10)
    _, [word] = group(render(found, ["<unk>", "▁a", "b"]))
    return word.confidence


def test_a_run_is_one_piece_that_ends_at_the_next_class():
    assert pieces([0, 1, 1, 2, 0, 0]) == [(1, 10, 30), (2, 30, 40)]


def test_a_blank_separates_equal_pieces():
    assert pieces([1, 0, 1]) == [(1, 0, 10), (1, 20, 30)]


def test_the_last_run_ends_at_the_end():
    assert pieces([0, 2, 2]) == [(2, 10, 30)]


def test_no_frames_or_only_blanks_give_nothing():
    assert pieces([]) == pieces([0, 0]) == []


def test_a_piece_sums_its_own_frames_and_no_blank():
    [token] = collapse([0, 1, 1, 0], [0.1, 0.5, 0.25, 0.1], blank=0, frame_samples=10)
    assert (token.log_prob, token.count) == (pytest.approx(math.log(0.125)), 2)


def test_a_probability_above_one_counts_as_one():
    assert confidence([1, 2], [4.0, 0.25]) == pytest.approx(0.5)


@pytest.mark.parametrize("impossible", [0.0, -0.5, math.nan])
def test_an_impossible_probability_makes_the_words_confidence_zero(impossible):
    assert confidence([1, 1, 2], [0.9, impossible, 0.9]) == 0


def test_unequal_counts_of_ids_and_probabilities_are_an_error():
    with pytest.raises(ValueError, match="2 ids came with 1"):
        collapse([1, 2], [0.5], blank=0, frame_samples=10)


def test_the_frame_length_follows_the_configuration():
    deeper = GRANITE.spec.arch.model_copy(update={"subsample_layers": (0, 1, 2)})
    assert GRANITE.spec.frame_samples == 1280
    assert GRANITE.spec.model_copy(update={"arch": deeper}).frame_samples == 2560


@given(st.lists(st.integers(0, 3)))
def test_the_pieces_spell_the_frames_out_again(classes):
    rebuilt = [0] * len(classes)
    for token_id, start, end in pieces(classes):
        rebuilt[start // 10 : end // 10] = [token_id] * ((end - start) // 10)
    assert rebuilt == classes


def test_a_keyword_that_leaves_a_sound_out_is_unsure():
    class Frames:
        buckets = ()

        def run(self, inputs):
            return {"log_probs": frames("▁Kath ryn a|_:3" + " _" * 20)}

    decode = GRANITE.spec.decode.model_copy(update={"vocab": len(VOCABULARY), "blank_token_id": 0})
    spec = GRANITE.spec.model_copy(update={"decode": decode})
    driver = CtcDriver(Resources(spec, {"encoder": Frames()}, VOCABULARY))
    [found] = driver.decode([noise(1, 0.1)], Options(keywords=["Kathryn"]), ())
    _, [word] = group(render(found.tokens, VOCABULARY))
    assert (word.text, word.spoken_confidence < 0.5) == ("Kathryn", True)
