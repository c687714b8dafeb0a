import pytest

from support.tokens import GRANITE, tokens
from wordspan.text.language import identify
from wordspan.text.language_names import language_code
from wordspan.words.tokens import tagged

VOCABULARY = ["<|ru|>", "<|pnc|>", "<|fr|>", "<|de|>"]


@pytest.mark.parametrize("given", ["en", "EN", "en-US", "en_GB", "english", " English "])
def test_spellings_of_one_language(given):
    assert language_code(given) == "en"


@pytest.mark.parametrize("given", [None, "", "auto", "Auto"])
def test_spellings_of_no_language(given):
    assert language_code(given) is None


def test_a_name_longer_than_any_language_has_is_not_looked_up(monkeypatch):
    monkeypatch.setattr("langcodes.Language.find", lambda *_: pytest.fail("That takes seconds."))
    assert language_code("a " * 80_000) == ("a " * 80_000).strip()


def test_a_tag_counts_only_for_a_language_that_the_model_has():
    assert tagged(tokens(*"abcde"), VOCABULARY, GRANITE.spec.languages) == "fr"
    assert tagged(tokens(*"ab"), VOCABULARY, GRANITE.spec.languages) is None


def test_an_english_only_model_has_no_tags_and_speaks_english():
    assert tagged(tokens(*"abcd"), VOCABULARY, ["en"]) is None
    assert identify("Das ist ein schöner Tag", ["en"]) == "en"


def test_the_identifier_picks_among_the_models_languages():
    dutch = "Dit is een mooie dag om naar buiten te gaan"
    assert identify(dutch, ["en", "nl"]) == "nl"
    assert identify(dutch, GRANITE.spec.languages) in (*GRANITE.spec.languages, None)
