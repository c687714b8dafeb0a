import math
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from support.models import COHERE
from wordspan.bundles.source import catalogue
from wordspan.families.attention.driver import without_loop
from wordspan.families.attention.greedy import Generated
from wordspan.families.attention.lanes import Lane
from wordspan.families.attention.timing import monotonic_path, timed_tokens
from wordspan.words.tokens import Token


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-9, 9)))
def test_the_path_is_the_best_of_all_that_never_go_back(scores):
    rows, columns = map(range, scores.shape)
    path = monotonic_path(scores)
    assert path == sorted(path)
    totals = [scores[rows, p].sum() for p in combinations_with_replacement(columns, len(rows))]
    assert scores[rows, path].sum() == max(totals)


def test_a_frame_that_draws_every_tokens_attention_gets_none_of_them():
    attention = np.full((5, 12), 0.01, np.float32)
    attention[:, 0], attention[range(5), [2, 5, 5, 8, 11]] = 0.5, 0.4
    tokens = timed_tokens([7, 8, 9, 7], [0.5] * 4, attention, 100)
    assert [token.start for token in tokens] == [200, 500, 500, 800]
    assert tokens[0] == Token(7, 200, 300, math.log(0.5))


def test_a_count_of_probabilities_that_differs_from_the_ids_is_an_error():
    with pytest.raises(ValueError, match="2 ids, but 1 probabilities"):
        timed_tokens([7, 8], [0.5], np.ones((2, 3), np.float32), 100)


def test_repeats_that_move_on_through_the_audio_are_kept_and_warned_of():
    lane = Lane(100, ids=(5, 6) * 20, probabilities=(0.9,) * 40, ended=True)
    generated = Generated(lane, np.eye(41, dtype=np.float32))
    kept, [warning] = without_loop(generated, catalogue()[COHERE].spec)
    assert (kept.lane, "repeats itself at length" in str(warning)) == (lane, True)
