import pytest

from wordspan.text.characters import strip_punctuation


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("«Oui,»", "Oui"),
        ("¿Qué?", "Qué"),
        ("です。", "です"),
        ("don't.", "don't"),
        ("(-3.5%),", "-3.5%"),
        ("$5.", "$5"),
        ("C#!", "C#"),
        ("[SPEAKER_TURN]", "[SPEAKER_TURN]"),
        ("«", "«"),
    ],
)
def test_only_the_punctuation_around_a_word_goes(word, expected):
    assert strip_punctuation(word) == expected
