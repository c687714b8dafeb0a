from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from support.tokens import FRAME, assemble, tokens


def joined(left, right):
    """Two windows of 100 frames that share 40. Each is given as `{frame: word}` on one clock."""

    def window(start, words):
        pieces = [
            f" {words[frame]}" if frame in words else "" for frame in range(start, start + 100)
        ]
        return start * FRAME, [replace(t, end=t.end + FRAME) for t in tokens(*pieces)]

    return assemble(window(0, left), window(60, right)).text


def test_each_window_is_believed_away_from_its_own_edge():
    left = {50: "one", 60: "seventeen", 79: "three", 98: "fo."}
    right = {61: "Teen", 80: "three", 98: "fourteen", 110: "five"}
    assert joined(left, right) == "one seventeen three fourteen five"


def test_a_word_that_is_really_said_twice_stays_twice():
    assert joined({76: "no", 82: "no"}, {76: "no", 82: "no"}) == "no no"


def test_windows_that_disagree_on_a_word_give_it_once():
    assert joined({50: "a", 78: "there"}, {79: "their", 120: "b"}) == "a there b"


def test_words_that_only_one_window_has_are_kept():
    assert joined({50: "a", 70: "b", 90: "c"}, {120: "d"}) == "a b c d"
    assert joined({50: "a"}, {70: "b", 90: "c", 120: "d"}) == "a b c d"
    assert joined({82: "a", 86: "b", 90: "c"}, {99: "d"}) == "a b c d"
    assert joined({61: "a"}, {68: "b", 74: "c", 85: "d"}) == "a b c d"


def test_a_lone_word_whose_frames_move_across_the_middle_comes_once():
    assert joined({80: "yes"}, {78: "yes"}) == joined({78: "yes"}, {80: "yes"}) == "yes"


@given(st.dictionaries(st.integers(0, 39), st.tuples(st.sampled_from("ab"), st.integers(0, 1))))
def test_no_word_is_lost_or_doubled_when_the_windows_differ_by_a_frame(said):
    left = {4 * slot: word for slot, (word, _) in said.items()}
    right = {4 * slot + late: word for slot, (word, late) in said.items()}
    assert joined(left, right).split() == [left[frame] for frame in sorted(left)]
