"""Forced alignment, on made-up frames."""

import random
import string
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.frames import PIECES, frames, rendered
from support.tokens import FRAME
from wordspan.alignment.anchors import MAX_CELLS, chunks
from wordspan.alignment.forced import ForcedAligner
from wordspan.alignment.reference import reference_words, split_words
from wordspan.audio.windows import Window


def align(script, text):
    log_probs, aligner = frames(script), ForcedAligner(split_words(text), "en", PIECES, FRAME)
    window = Window(0, np.zeros(len(log_probs) * FRAME, np.float32))
    aligner.add(window, rendered(log_probs), log_probs[:, aligner.classes])
    return aligner.align()


def spans(placed):
    return [word and (word.start / FRAME, word.end / FRAME) for word in placed]


@pytest.mark.parametrize(
    ("script", "text", "expected"),
    [
        ("_ ▁the ▁c a _ t t . _", "The CAT!", [(1, 2), (2, 7)]),
        ("▁the ▁mat|▁cat:3 ▁sat", "the cat sat", [(0, 1), (1, 2), (2, 3)]),
        ("▁the ▁cat", "the very cat", [(0, 1), None, (1, 2)]),
        ("▁today", "to day", [(0, 0.5), (0.5, 1)]),
        ("▁the ▁new ▁word _ ▁the ▁cat", "the cat", [(4, 5), (5, 6)]),
        ("▁a _ ▁the ▁mat", "A. The cat sat. The mat.", [(0, 1), None, None, None, (2, 3), (3, 4)]),
        ("▁a ▁twenty _ ▁o n e ▁cat", "a 21 — cat", [(0, 1), (1, 6), None, (6, 7)]),
        ("▁a ▁K a t y a ▁sat", "a Катя sat", [(0, 1), (1, 6), (6, 7)]),
        ("東 _ 京 都", "「東京」都", [(0, 1), (2, 3), (3, 4)]),
    ],
)
def test_words_lie_at_their_frames(script, text, expected):
    assert spans(align(script, text)) == expected


def test_only_a_blank_makes_two_words_of_one_piece():
    assert align("▁the ▁the ▁cat", "the the cat").count(None) == 1
    assert spans(align("▁the _ ▁the", "the the")) == [(0, 1), (2, 3)]


def test_confidence_is_the_geometric_mean_over_a_words_frames_in_any_case():
    [word] = align("▁A|▁a|▁cat|▁mat _ t", "at")
    assert word.confidence == pytest.approx(0.5**0.5)


def test_a_misrecognised_word_is_unsure_unless_it_was_recognised_as_a_numeral():
    assert align("▁a ▁K a t y a ▁sat", "a Катя sat")[1].confidence == 0
    assert align("▁a ▁3 0 ▁sat", "a thirty sat")[1].confidence == pytest.approx(1)


def test_a_misrecognised_first_word_does_not_take_a_whole_introduction():
    placed = align("▁new ▁word ▁span _ " * 5 + "_ ▁K a t y a ▁sat ▁on", "Катя sat on")
    assert placed[0].start >= 18 * FRAME
    assert placed[0].end == 26 * FRAME


def test_japanese_is_split_into_characters_with_their_punctuation():
    assert "|".join(split_words("「東京」へ、iPhone 15を。")) == "「東|京」|へ、|iPhone|15|を。"


def sentences(rng, count):
    def word():
        return "".join(rng.sample(string.ascii_lowercase, rng.randint(2, 5)))

    return [[word() for _ in range(rng.randint(5, 12))] for _ in range(count)]


@pytest.mark.parametrize("seed", range(6))
def test_unread_sentences_and_unwritten_ones_move_no_other_word(seed):
    rng, script, text, expected = random.Random(seed), [], [], []
    for sentence in sentences(rng, 30):
        is_written, is_read = rng.choice([(True, True)] * 4 + [(True, False), (False, True)])
        for word in sentence:
            if is_written:
                text.append(word)
                expected.append((len(script), len(script) + len(word)) if is_read else None)
            script += [f"▁{word[0]}", *word[1:], *"_" * rng.randrange(3)] * is_read
        script += "_" * 6
    placed = align(" ".join(script), " ".join(text))
    assert spans(word if word and word.confidence > 0.01 else None for word in placed) == expected


@given(st.integers(0, 700), st.integers(0, 700), st.integers(2, 24), st.integers())
def test_chunks_are_in_order_and_bounded_whatever_was_recognised(typed, greedy, variety, seed):
    rng = random.Random(seed)
    words = reference_words((f"w{chr(0x3B1 + rng.randrange(variety))}" for _ in range(typed)), "en")
    letters = [rng.choice(words).spellings[0] if words else b"x" for _ in range(greedy)]
    *starts, total = accumulate((rng.randrange(90) for _ in letters), initial=0)
    word = frame = 0
    for chunk in chunks(words, letters, starts, total + 1):
        assert word <= chunk.words[0] <= chunk.words[-1] < len(words)
        assert frame <= chunk.frames.start < chunk.frames.stop <= total + 1
        word, frame = chunk.words[-1] + 1, chunk.frames.stop
        size = sum(len(words[index].spellings[0]) for index in chunk.words)
        assert size * (frame - chunk.frames.start) <= 1.1 * MAX_CELLS
