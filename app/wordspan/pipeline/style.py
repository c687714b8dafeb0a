"""A segment's words as the options ask for them: their fillers, numbers and punctuation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.text.characters import strip_punctuation
from wordspan.text.fillers import FILLERS
from wordspan.text.language_names import language_name
from wordspan.text.numbers import NUMBER_LANGUAGES
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words.word import TimedWord
from wordspan.words.written import FillerRemover, with_digits


def styled(
    words: Sequence[TimedWord],
    language: str | None,
    spec: ModelSpec,
    options: Options,
    fillers: FillerRemover,
) -> Sequence[TimedWord]:
    """In a language that has no rules for them, fillers and numbers stay as they are."""
    if not options.fillers and language in FILLERS:
        words = fillers.apply(words, language)
    if options.numbers == "digits" and language in NUMBER_LANGUAGES:
        words = with_digits(words, language)
    if not options.punctuation:
        words = [_unpunctuated(word, spec, options) for word in words]
    return words


def missing_rules(language: str | None, options: Options) -> Iterator[TranscriptWarning]:
    if not options.fillers and language not in FILLERS:
        yield _no_rules(Kind.FILLERS_KEPT, language)
    if options.numbers == "digits" and language not in NUMBER_LANGUAGES:
        yield _no_rules(Kind.NUMBERS_KEPT, language)


def _no_rules(kind: Kind, language: str | None) -> TranscriptWarning:
    name = language_name(language) if language else "an unknown language"
    return TranscriptWarning(kind, facts={"language": name})


def _unpunctuated(word: TimedWord, spec: ModelSpec, options: Options) -> TimedWord:
    text = strip_punctuation(word.text)
    if spec.traits.drops_capitals_with_marks:
        keeps_case = word.is_speaker_label or text in _typed_words(options.keywords)
        text = text if keeps_case else text.lower()
    return replace(word, text=text)


@lru_cache(maxsize=1)
def _typed_words(keywords: tuple[str, ...]) -> set[str]:
    return {strip_punctuation(word) for keyword in keywords for word in keyword.split()}
