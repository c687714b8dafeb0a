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
        (
            "en",
            "a hundred and five at ten thirty on the twenty-first",
            "105 at ten thirty on the 21st",
        ),
        ("en", "one, two, three", "1, 2, 3"),
        ("en", "Oh, one of them waits a second for a few hundred or 2 million", None),
        ("en", "two three four times, or two, three four", None),
        ("en", "one two three four five, two four six eight, three two one zero", None),
        ("en", "three five seven, four four five five six, one hundred two hundred", None),
        ("en", "in fifteen twenty minutes, or eighteen nineteen", None),
        ("en", "twenty twenty-five people and twenty thirty sheep", None),
        ("en", "twenty ten dollar bills at sixteen forty-five", None),
        ("en", "the first two had a thirty second delay", None),
        ("en", "on the twenty second of May", "on the 22nd of May"),
        ("en", "in fifteen twenty he left", "in 1520 he left"),
        ("en", "since eighteen twelve and nineteen eighty-four", "since 1812 and 1984"),
        ("en", "pin four seven one nine, or two two five seven nine", "pin 4719, or 22579"),
        ("en", "thousands of people, tens of thousands, in twos and threes", None),
        ("en", "half a million, a quarter of a million or a few hundred thousand", None),
        ("en", "one hundredth of a second, and two thirds", None),
        ("en", "five to ten million, or two or three thousand", None),
        ("en", "five to ten days", "5 to 10 days"),
        ("en", "twenty twenty five a day for twenty twenty three kids", None),
        ("en", "in fifteen twenty of the cases it costs nineteen ninety nine", None),
        ("en", "the twenty twenty four elections", "the 2024 elections"),
        ("en", "one two one two, one two three one two three", None),
        ("fr", "dix pour cent de cent euros", "10 pour cent de 100 euros"),
        ("it", "grazie mille", None),
        ("de", "ein paar hundert, zwischen fünf und zwanzig", None),
        ("pt", "entre mil e duzentos", None),
        ("de", "zwei drei vier Mal", None),
        ("es", "dos tres cuatro veces", None),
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
        ("de", "Mm, sie ist 12 mm lang, ein paar mm.", "Sie ist 12 mm lang, ein paar mm."),
        ("en", "Ah, it holds 60 Ah or um more.", "It holds 60 Ah or more."),
        ("en", "It is a 5 ah battery.", "It is a 5 ah battery."),
        ("de", "In cm, mm und m.", "In cm, mm und m."),
        ("en", "Uh huh. Mm hmm. Uh oh.", "Uh huh. Mm hmm. Uh oh."),
        ("en", "No. Um... uh, maybe not.", "No. Maybe not."),
    ],
)
def test_fillers_are_dropped(language, spoken, expected):
    assert written(spoken, language, fillers=False).text == expected


def test_a_language_without_rules_gets_warnings():
    transcript = written("три um", "ru", numbers="digits", fillers=False)
    assert transcript.text == "три um"
    assert sum("in Russian, for which there are no rules" in w for w in transcript.warnings) == 2
