import math

import numpy as np
import pytest

from support.tokens import FRAME, GRANITE, assemble, result_of, tokens
from wordspan.families.base import Resources
from wordspan.words.spacing import restore_spaces
from wordspan.words.tokens import Token, render
from wordspan.words.word import group


def words(*texts):
    """Each word with its first frame, and the frame after its last."""
    return [(w.text, w.start // FRAME, w.end // FRAME) for w in group(tokens(*texts))[1]]


def test_a_leading_space_closes_the_open_word():
    assert words(" he", "llo", " world") == [("hello", 0, 2), ("world", 2, 3)]


def test_the_first_piece_opens_a_word_without_a_space():
    assert words("he", "llo") == [("hello", 0, 2)]


def test_a_bare_space_only_closes_and_the_next_piece_gives_the_start():
    assert words(" a", " ", " ", "b", " ") == [("a", 0, 1), ("b", 3, 4)]


def test_a_control_token_neither_closes_nor_extends():
    assert words(" a", "", "b", "") == [("ab", 0, 3)]


def test_confidence_is_the_geometric_mean_over_frames():
    pieces = [Token(1, 0, 3, 3 * math.log(0.9), 3, " a"), Token(2, 3, 4, math.log(0.1), 1, "b")]
    assert group(pieces)[1][0].confidence == pytest.approx((0.9**3 * 0.1) ** (1 / 4))


@pytest.mark.parametrize("sign", [*".,!?;:)]…—。、」؟", "...", "?!"])
def test_trailing_punctuation_moves_neither_the_end_nor_the_confidence(sign):
    _, [word] = group([*tokens(" yes", probability=0.9), Token(1, FRAME, 9 * FRAME, -5, 8, sign)])
    assert (word.text, word.end, word.confidence) == (f"yes{sign}", FRAME, pytest.approx(0.9))


@pytest.mark.parametrize("pieces", [(" oui", " ?"), (" oui", " ", "?")])
def test_punctuation_joins_the_previous_word_when_none_is_open(pieces):
    assert words(*pieces, "non") == [("oui?", 0, 1), ("non", len(pieces), len(pieces) + 1)]


def test_punctuation_before_any_word_is_dropped():
    assert assemble((0, tokens(".", " ,", " a"))).text == "a"
    assert assemble((0, tokens("."))).words == ()


def test_punctuation_that_starts_a_window_joins_the_window_before():
    transcript = assemble((0, tokens(" one")), (100 * FRAME, tokens(".", " two")))
    assert [(w.word, w.end_sample) for w in transcript.words] == [
        ("one.", FRAME),
        ("two", 102 * FRAME),
    ]


def test_punctuation_inside_a_word_leaves_it_open():
    assert words(" 3", ".", "5", " well", "-", "known") == [("3.5", 0, 3), ("well-known", 3, 6)]


@pytest.mark.parametrize("sign", list('$€£¥"“”„‘«»‹「『([{¿¡'))
def test_an_opening_sign_begins_the_word_that_follows(sign):
    assert words(" a", f" {sign}", "b") == [("a", 0, 1), (f"{sign}b", 1, 3)]


@pytest.mark.parametrize("apostrophe", ["'", "’"])
def test_an_apostrophe_is_a_letter(apostrophe):
    assert words(" dogs", apostrophe) == [(f"dogs{apostrophe}", 0, 2)]


def test_a_sign_that_is_spoken_is_a_word():
    assert [word for word, *_ in words(" Tom", " ", "&", " Jerry")] == ["Tom", "&", "Jerry"]


@pytest.mark.parametrize("text", ["ж", "λ", "か", "カ", "語", "한", "Ａ", "５", "٣", "ー"])
def test_letters_and_digits_of_every_script_are_text(text):
    assert words(" a", f" {text}") == [("a", 0, 1), (text, 1, 2)]


def test_japanese_is_split_at_pieces_and_joined_without_spaces():
    pieces = (" 彼", "は", "「", "はい", "」", "と", "AI", "に", "言った", "。")
    expected = ["彼", "は", "「はい」", "と", "AI", "に", "言った。"]
    assert [word for word, *_ in words(*pieces)] == expected
    assert assemble((0, tokens(*pieces))).text == "彼は「はい」とAIに言った。"


def test_korean_has_spaces_and_is_not_split():
    assert assemble((0, tokens(" 안", "녕", " 친", "구"))).text == "안녕 친구"


def test_a_word_keeps_its_tokens_and_their_frames_through_the_whole_pipeline():
    windows = (0, tokens(" a", "", "b")), (100 * FRAME, tokens(".", " c"))
    first, second = result_of(*windows, rate=44_100, spans="refined").words
    assert [(t.text, t.kind, t.start // FRAME) for t in first.tokens + second.tokens] == [
        (" a", "text", 0),
        ("b", "text", 2),
        (".", "punctuation", 100),
        (" c", "text", 101),
    ]


def test_only_a_speaker_token_makes_a_speaker_label():
    found = render(tokens("", "", ""), ["<|spk0|>", "▁[Speaker▁0]", "s"])
    words = [(word.text, word.is_speaker_label) for word in group(found)[1]]
    assert words == [("[Speaker 0]", True), ("[Speaker 0]s", False)]


@pytest.mark.parametrize(
    ("pieces", "pause", "expected"),
    [
        ("eyes . it", True, "eyes. it"),
        ("eyes . It", False, "eyes. It"),
        ("why ? not", False, "why? not"),
        ("well , yes", False, "well, yes"),
        ("3 . 5", True, "3.5"),
        ("1 ,000", True, "1,000"),
        ("10 : 30", True, "10:30"),
        ("example . com", True, "example.com"),
        ("www . example . de", False, "www.example.de"),
        ("done . com pany", True, "done. company"),
        ("Ph . D .", False, "Ph.D."),
        ("U . S .", True, "U.S."),
        ("ASP . NET", False, "ASP.NET"),
    ],
)
def test_a_space_is_put_back_only_where_a_word_has_ended(pieces, pause, expected):
    _, words = group(restore_spaces(tokens(*pieces.split()), lambda *_: pause))
    assert " ".join(word.text for word in words) == expected


def test_what_a_word_lost_to_its_other_case_counts_for_it():
    logits = np.log([0.6, 0.3, 0.05, 0.05])
    resources = Resources(GRANITE.spec, {}, ["▁We", "▁we", "▁we,", "▁he"])
    token = Token(0, 0, FRAME, logits[0], text=" We", style_nats=resources.style_nats(logits, 0))
    assert assemble((0, [token])).words[0].confidence == 0.95
