import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordspan.words.tokens import Token, render


def rendered(*pieces, probabilities=None):
    probabilities = probabilities or [1.0] * len(pieces)
    tokens = [Token(i, 10 * i, 10 * i + 10, math.log(p)) for i, p in enumerate(probabilities)]
    return list(render(tokens, pieces))


def texts(*pieces):
    return [token.text for token in rendered(*pieces)]


def as_bytes(data):
    return [f"<0x{byte:02X}>" for byte in data]


def test_the_word_mark_is_a_space():
    assert texts("▁he", "llo", "▁") == [" he", "llo", " "]


def test_bytes_make_one_token_for_each_character_in_either_letter_case():
    assert texts("<0xc3>", "<0xA9>", *as_bytes("語😀a".encode())) == ["é", "語", "😀", "a"]


def test_a_character_keeps_its_first_id_last_position_and_lowest_probability():
    _, token = rendered("a", *as_bytes("語".encode()), probabilities=[0.1, 0.9, 0.4, 0.8])
    assert (token.id, token.start, token.end) == (1, 10, 40)
    assert math.exp(token.log_prob / token.count) == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (["a", "<0xE8>", "<0xAA>"], ["a"]),
        (["<0xE8>", "<0xAA>", "b", "<0x9E>"], ["b"]),
        (["<0xA9>", "<0xE8>", "<0xC3>", "<0xA9>"], ["é"]),
    ],
)
def test_an_incomplete_sequence_is_dropped(pieces, expected):
    assert texts(*pieces) == expected


def test_dropped_bytes_lend_nothing_to_the_next_character():
    [token] = rendered("<0xE8>", "<0xC3>", "<0xA9>", probabilities=[0.1, 1.0, 1.0])
    assert (token.id, token.start, token.log_prob) == (1, 10, 0)


def test_unknown_ids_and_empty_pieces_are_skipped():
    tokens = [Token(token_id, 0, 1, 0.0) for token_id in (-1, 0, 1, 2)]
    assert [token.text for token in render(tokens, ["", "a"])] == ["a"]


def test_pieces_in_angle_brackets_render_as_nothing():
    assert "".join(texts("<|nospeech|>", "<unk>", "a", "<|en|>", "<", ">")) == "a<>"


@given(st.binary())
def test_any_bytes_render_as_python_decodes_them(data):
    assert "".join(texts(*as_bytes(data))) == data.decode(errors="ignore")
