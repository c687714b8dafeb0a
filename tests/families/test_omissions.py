import numpy as np
import pytest

from wordspan.families.granite.omissions import charge_omissions
from wordspan.words.pieces import Piece
from wordspan.words.tokens import Token

PIECES = [Piece(), *map(Piece.of_text, [" I", " think", " don", ","])]


@pytest.mark.parametrize(("rival", "chance"), [(3, 0.6), (2, 1), (4, 1)])
def test_a_word_that_nearly_came_lowers_both_neighbours(rival, chance):
    probabilities = np.eye(5)[[1, 0, 2]] + 1e-9
    probabilities[1, [0, rival]] = 0.6, 0.4
    tokens = [Token(1, 0, 10, 0.0), Token(2, 20, 30, 0.0)]
    charge_omissions(tokens, np.log(probabilities), np.array([1, 0, 2]), PIECES, 10)
    assert [np.exp(-token.omission_nats) for token in tokens] == pytest.approx([chance] * 2)
