import pytest

from support.tokens import GRANITE, assemble, tokens
from wordspan.words.language import identify, tagged, to_code

VOCABULARY = ["<|ru|>", "<|pnc|>", "<|fr|>", "<|de|>"]
GERMAN = tokens(" Das", " ist", " ein", " schöner", " Tag")


@pytest.mark.parametrize("given", ["en", "EN", "en-US", "en_GB", "english", " English "])
def test_spellings_of_one_language(given):
    assert to_code(given) == "en"


@pytest.mark.parametrize("given", [None, "", "auto", "Auto"])
def test_spellings_of_no_language(given):
    assert to_code(given) is None


def test_a_tag_counts_only_for_a_language_that_the_model_has():
    assert tagged(tokens(*"abcde"), VOCABULARY, GRANITE.languages) == "fr"
    assert tagged(tokens(*"ab"), VOCABULARY, GRANITE.languages) is None


def test_an_english_only_model_has_no_tags_and_speaks_english():
    assert tagged(tokens(*"abcd"), VOCABULARY, ["en"]) is None
    assert identify("Das ist ein schöner Tag", ["en"]) == "en"


def test_the_request_comes_before_the_tag_and_the_tag_before_the_text():
    assert assemble((0, GERMAN), tag="fr", language="it").language == "it"
    assert assemble((0, GERMAN), tag="fr").language == "fr"
    assert assemble((0, GERMAN)).language == "de"


def test_the_identifier_picks_among_the_models_languages():
    dutch = "Dit is een mooie dag om naar buiten te gaan"
    assert identify(dutch, ["en", "nl"]) == "nl"
    assert identify(dutch, GRANITE.languages) in (*GRANITE.languages, None)


def test_no_words_have_no_language():
    assert assemble((0, [])).language is None
