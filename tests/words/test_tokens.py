import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.invariants import check_invariants
from support.tokens import FRAME, assemble
from wordspan.words.tokens import Token, render


def rendered(*pieces, probabilities=None):
    probabilities = probabilities or [1.0] * len(pieces)
    tokens = [Token(i, 10 * i, 10 * i + 10, math.log(p)) for i, p in enumerate(probabilities)]
    return list(render(tokens, pieces))


def texts(*pieces):
    return [token.text for token in rendered(*pieces)]


def as_bytes(data):
    return [f"<0x{byte:02X}>" for byte in data]


def test_the_word_boundary_symbol_is_a_space():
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


def test_the_speaker_change_and_sixteen_speakers_render_as_labels():
    pieces = "<|spkchange|>", "<|spk0|>", "<|spk15|>", "<|spk16|>"
    assert texts(*pieces) == [" [SPEAKER_TURN]", " [Speaker 0]", " [Speaker 15]", ""]


def answer(pieces, **options):
    tokens = [Token(i, i * FRAME, (i + 1) * FRAME, -0.1) for i in range(len(pieces))]
    return assemble((0, render(tokens, pieces)), **options)


def test_a_speaker_label_is_a_word_of_its_own_and_opens_a_segment():
    transcript = answer(["<|spk0|>", "Hi", "▁you", "<|spkchange|>", "<|spk1|>", "▁Yes", "."])
    words = ["[Speaker 0]", "Hi", "you", "[SPEAKER_TURN]", "[Speaker 1]", "Yes."]
    assert [word.word for word in transcript.words] == words
    assert [s.text for s in transcript.segments] == [" ".join(words[:3]), " ".join(words[3:])]


PIECES = ["▁", "▁a", "b", ".", "«", "語", "", "<unk>", "<|spkchange|>", "<|spk3|>"]


@given(
    st.lists(st.sampled_from([*PIECES, *as_bytes("é語".encode())]), max_size=30),
    st.sampled_from(["frames", "refined"]),
)
def test_any_pieces_keep_the_invariants_and_every_speaker_label(pieces, spans):
    transcript = answer(pieces, spans=spans)
    check_invariants(transcript.to_dict(), refined=spans == "refined")
    assert transcript.text == transcript.text.strip()
    assert "<" not in transcript.text
    for piece, label in ("<|spkchange|>", "[SPEAKER_TURN]"), ("<|spk3|>", "[Speaker 3]"):
        assert sum(w.word.rstrip(".") == label for w in transcript.words) == pieces.count(piece)


@given(st.text(st.characters(codec="utf-8"), max_size=8), st.randoms())
def test_every_character_spans_its_bytes_and_is_as_sure_as_the_weakest(text, random):
    pieces = as_bytes(text.encode())
    probabilities, first = [random.uniform(0.01, 1) for _ in pieces], 0
    for char, token in zip(text, rendered(*pieces, probabilities=probabilities), strict=True):
        end = first + len(char.encode())
        assert (token.text, token.id, token.start, token.end) == (char, first, 10 * first, 10 * end)
        assert math.exp(token.log_prob) == pytest.approx(min(probabilities[first:end]))
        first = end
