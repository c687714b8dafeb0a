"""Which language an answer names, for the whole of it and for each segment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from wordspan.bundles.source import catalogue
from wordspan.errors import OptionError
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.pipeline.sink import Recognized
from wordspan.text.characters import join
from wordspan.text.language import SAMPLE_CHARS, Context, identify
from wordspan.text.language_names import is_language
from wordspan.words.doubts import is_doubted, without_numerals

CLEAR_BYTES = 80  # With less text, the identifier's pick may well change with the next window.
CLEAR_TOKENS = 10


def require_language(spec: ModelSpec, options: Options) -> None:
    """Refuses one that the model lacks, none if it must be told, and a task that it can't do."""
    if options.task == "translate" and not spec.translates:
        able = [name for name, manifest in catalogue().items() if manifest.spec.translates]
        raise OptionError(f"The model can't translate. These can: {', '.join(able)}.", "task")
    spec.prompt_language(options.language)
    code = options.language
    if not code or code in spec.languages:
        return
    if not spec.languages and is_language(code):  # A checkpoint that names none may have any.
        return
    if not spec.languages:
        raise OptionError(f"There is no language {code[:100]!r}.", "language")
    message = f"The model has no language {code[:100]!r}; it has {', '.join(spec.languages)}."
    able = [name for name, manifest in catalogue().items() if code in manifest.spec.languages]
    remedy = f"These have it: {', '.join(able)}." if able else "No model in the catalogue has it."
    raise OptionError(f"{message} {remedy}", "language")


def possible_languages(spec: ModelSpec, options: Options) -> Sequence[str]:
    """Of the text."""
    if options.task == "translate":
        return ["en"]
    if prompted := spec.prompt_language(options.language):
        return [prompted]
    return sorted(options.possible_languages) or spec.languages


def clear_tag(hypothesis: Hypothesis) -> str | None:
    """A word or two tell a model little of their language."""
    return hypothesis.language if len(hypothesis.tokens) >= CLEAR_TOKENS else None


@dataclass
class SpokenLanguage:
    """The evidence so far. Its fields are replaced and never changed, so a copy is independent."""

    sample: str = ""
    """The start of the text."""
    tags: Counter[str] = field(default_factory=Counter)
    """About how many words the model tagged with each language."""
    context: Context = field(default_factory=Context)
    words: int = 0
    doubted_words: int = 0

    def hear(self, recognized: Recognized, languages: Sequence[str]) -> None:
        words = without_numerals(recognized.words, languages)
        self.words += len(words)
        self.doubted_words += sum(map(is_doubted, words))
        if recognized.tag:
            self.tags = self.tags + Counter({recognized.tag: len(recognized.words) + 1})
        if len(self.sample) < SAMPLE_CHARS:
            texts = [self.sample, *(word.text for word in recognized.words)]
            self.sample = join(filter(None, texts))[:SAMPLE_CHARS]

    def start_turn(self) -> None:
        """A short segment still follows those of the turns before."""
        self.sample, self.tags = "", Counter()
        self.words = self.doubted_words = 0

    def is_clear(self, spec: ModelSpec, options: Options) -> bool:
        has_choice = len(possible_languages(spec, options)) > 1
        return not has_choice or len(self.sample.encode()) >= CLEAR_BYTES

    def is_guess(self, spec: ModelSpec, options: Options) -> bool:
        """A model writes a language that it lacks in the words of another, and doubts them."""
        is_known = options.language or spec.traits.finds_language
        return not is_known and 2 * self.doubted_words > self.words

    def overall(self, spec: ModelSpec, options: Options) -> str | None:
        """The request's, else the model's commonest tag, else the one that fits the text."""
        if len(options.languages) > 1:
            return identify(self.sample, options.languages)
        tag = max(self.tags, key=self.tags.__getitem__, default=None)
        return options.language or tag or identify(self.sample, spec.languages)

    def of_segment(self, text: str, languages: Sequence[str], overall: str | None) -> str | None:
        """For each in turn."""
        if len(languages) < 2:
            return next(iter(languages), overall)
        self.context = self.context.after(text, languages, overall)
        return self.context.recent[-1]
