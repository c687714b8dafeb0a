import pytest

from support.tokens import FRAME, assemble, tokens


def written(text, language="en", **options):
    return assemble(
        (0, tokens(*(f" {word}" for word in text.split()))), language=language, **options
    )


@pytest.mark.parametrize(
    ("language", "spoken", "expected"),
    [
        ("en", "In twenty twenty-six, three point five.", "In 2026, 3.5."),
        ("en", "Two thousand and twenty six or nineteen oh five", "2026 or 1905"),
        ("en", "zip six eight two one zero (four oh seven)", "zip 68210 (407)"),
        ("en", "a hundred and five at ten thirty on the twenty-first", "105 at 10 30 on the 21st"),
        ("en", "one, two, three", "1, 2, 3"),
        ("en", "Oh, one of them waits a second for a few hundred or 2 million", None),
        ("fr", "un des vingt-six à soixante-huit mille deux cent dix", "un des 26 à 68210"),
        ("de", "Ein Haus für drei Komma fünf", "Ein Haus für 3,5"),
        ("es", "uno de ellos en dos mil veintiséis", "uno de ellos en 2026"),
    ],
)
def test_numbers_become_digits(language, spoken, expected):
    assert written(spoken, language, numbers="digits").text == (expected or spoken)


def test_a_number_spans_the_words_that_it_replaces():
    _, number, _ = written("in twenty twenty six then", numbers="digits").words
    assert (number.start_sample, number.end_sample) == (FRAME, 4 * FRAME)


@pytest.mark.parametrize(
    ("language", "spoken", "expected"),
    [
        ("en", "Um, we, uh, go to the ER, um. Hmm. Uh-huh.", "We, go to the ER. Uh-huh."),
        ("fr", "Euh, je pense euh que oui.", "Je pense que oui."),
        ("de", "Er kommt ähm um drei.", "Er kommt um drei."),
    ],
)
def test_fillers_are_dropped(language, spoken, expected):
    assert written(spoken, language, fillers=False).text == expected


def test_a_language_without_rules_gets_warnings():
    transcript = written("три um", "ru", numbers="digits", fillers=False)
    assert transcript.text == "три um"
    assert sum("in Russian, for which there are no rules" in w for w in transcript.warnings) == 2
