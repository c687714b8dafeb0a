"""A segment's words as the options ask for them: their fillers, numbers and punctuation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.text.characters import strip_punctuation
from wordspan.words.word import TimedWord
from wordspan.words.written import FillerRemover, rewritten


def styled(
    words: Sequence[TimedWord],
    language: str | None,
    spec: ModelSpec,
    options: Options,
    fillers: FillerRemover,
) -> Sequence[TimedWord]:
    words = rewritten(words, language, options, fillers)
    if not options.punctuation:
        words = [_unpunctuated(word, spec, options) for word in words]
    return words


def _unpunctuated(word: TimedWord, spec: ModelSpec, options: Options) -> TimedWord:
    text = strip_punctuation(word.text)
    if spec.traits.drops_capitals_with_marks:
        keeps_case = word.is_speaker_label or text in _typed_words(options.keywords)
        text = text if keeps_case else text.lower()
    return replace(word, text=text)


@lru_cache(maxsize=1)
def _typed_words(keywords: tuple[str, ...]) -> set[str]:
    return {strip_punctuation(word) for keyword in keywords for word in keyword.split()}
