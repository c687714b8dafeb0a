import pytest

from wordspan.words.punctuation import bare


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
def test_only_the_marks_around_a_word_go(word, expected):
    assert bare(word) == expected
