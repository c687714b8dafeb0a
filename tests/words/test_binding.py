import pytest

from wordspan.words.binding import FOREIGN_LETTER_COST as LETTER
from wordspan.words.binding import FOREIGN_SCRIPT_COST as SCRIPT
from wordspan.words.binding import Binding

VOCABULARY = ["▁six", "▁Sí", "▁Фор", "ї", "東", "<0xE6>", "<0x41>", "7.", "<|ru|>"]


@pytest.mark.parametrize(
    ("languages", "costs"),
    [
        ("en", [0, LETTER, SCRIPT, SCRIPT, SCRIPT, SCRIPT, 0]),
        ("es", [0, 0, SCRIPT, SCRIPT, SCRIPT, SCRIPT, 0]),
        ("ru", [SCRIPT, SCRIPT, 0, LETTER, SCRIPT, SCRIPT, SCRIPT]),
        ("en uk", [0, LETTER, 0, 0, SCRIPT, SCRIPT, 0]),
    ],
)
def test_other_scripts_are_ruled_out_and_other_letters_cost(languages, costs):
    found = Binding(VOCABULARY, len(VOCABULARY) + 1).costs(frozenset(languages.split()))
    assert found.tolist() == [*costs, 0, 0, 0]  # Digits, control tokens and the blank are free.


@pytest.mark.parametrize("languages", [[], ["ja"], ["ja", "en"]])
def test_no_language_or_japanese_rules_nothing_out(languages):
    assert Binding(VOCABULARY, len(VOCABULARY)).costs(frozenset(languages)) is None
