"""Which language an answer names, and which a request may."""

import pytest

from support.models import COHERE, PARAKEET
from support.speech import speech_set
from support.tokens import GRANITE, assemble, tokens
from wordspan import OptionError
from wordspan.bundles.source import catalogue
from wordspan.options import Options
from wordspan.pipeline.language import require_language

GERMAN = " Das", " ist", " ein", " schöner", " Tag"


def test_where_most_words_are_doubted_no_language_is_named_unless_the_request_did():
    doubted = (0, tokens(*GERMAN, probability=0.4))
    answer = assemble(doubted, tag="de")
    assert (answer.language, [segment.language for segment in answer.segments]) == (None, [None])
    assert assemble(doubted, language="de").language == "de"


def test_doubted_numbers_and_doubted_words_still_follow_the_rules_of_their_text():
    assert assemble((0, tokens(" Eight,", " seven,", " five.", probability=0.4))).language == "en"
    words = tokens(" We", " uh", " waited", " there", " for", " twenty", " days", probability=0.4)
    answer = assemble((0, words), numbers="digits", fillers=False)
    assert (answer.text, answer.language) == ("We waited there for 20 days", None)


WHISPERS = "whisper-large-v3-turbo, whisper-medium, whisper-small"


@pytest.mark.slow
@pytest.mark.parametrize("model", ["transcriber", "parakeet_transcriber"])
def test_a_language_that_the_model_lacks_is_not_taken_for_another(request, model):
    rows = [row for row in speech_set("world") if row["language"] in ("tr", "ar", "zh")][::3]
    answers = map(request.getfixturevalue(model).transcribe, (row["audio"] for row in rows))
    assert [answer.language for answer in answers] == [None] * len(rows)


@pytest.mark.parametrize(
    ("language", "remedy"),
    [
        ("nl", f"These have it: {COHERE}, {PARAKEET}, {WHISPERS}."),
        ("ko", f"These have it: {COHERE}, {WHISPERS}."),
        ("zu", "No model in the catalogue has it."),
    ],
)
def test_a_refusal_names_the_models_that_have_the_language(language, remedy):
    with pytest.raises(OptionError) as refusal:
        require_language(GRANITE.spec, Options(language=language))
    assert str(refusal.value).endswith(remedy)


def test_a_model_that_must_be_told_assumes_no_language_unless_it_has_only_one():
    spec = catalogue()[COHERE].spec
    with pytest.raises(OptionError, match="must be told the language: one of ") as refusal:
        require_language(spec, Options())
    assert refusal.value.option == "language"
    assert spec.model_copy(update={"languages": ("fr",)}).prompt_language(None) == "fr"


def test_a_model_that_names_no_languages_takes_any_real_one():
    spec = GRANITE.spec.model_copy(update={"languages": ()})
    require_language(spec, Options(language="Turkish"))
    for wrong in ("xx", "englishman"):
        with pytest.raises(OptionError, match=f"no language '{wrong}'"):
            require_language(spec, Options(language=wrong))
