"""Words that may be a hidden phrase as a model misheard it. Those are the ones that leak."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from wordspan.editing.matching import parts, spelling
from wordspan.text.characters import join
from wordspan.text.pronunciations import pronunciations
from wordspan.words.records import HIDDEN, Word

MIN_LETTERS = 3
# In percent. A model gives a name that it doesn't know a capital, or doubts it.
ALIKE, ALIKE_FOR_NAMES, SURE_CONFIDENCE = 80, 65, 0.9
MAX_WORDS = 3
TITLES = {"mrs", "miss", "prof", "sir", "the", "van", "von", "and"}


@dataclass(frozen=True)
class NearMiss:
    phrase: str
    text: str
    start_s: float


def near_misses(words: Sequence[Word], phrases: Sequence[str]) -> list[NearMiss]:
    """A part of a phrase is one too: "Lee", where "Ana Lee" is hidden."""
    runs = _runs_by_spelling(words)
    found: dict[int, NearMiss] = {}
    for phrase in phrases:
        taken = set[int]()
        for run in _alike(phrase, words, runs):
            if taken.isdisjoint(run):
                taken.update(run)
                text = join(words[index].word for index in run)
                found.setdefault(run.start, NearMiss(phrase, text, words[run.start].start))
    return sorted(found.values(), key=lambda miss: miss.start_s)


def _runs_by_spelling(words: Sequence[Word]) -> dict[str, list[range]]:
    spelled = [None if word.word == HIDDEN else spelling(word.word) for word in words]
    runs = defaultdict[str, list[range]](list)
    for start in range(len(words)):
        letters = ""
        for stop, own in enumerate(spelled[start : start + MAX_WORDS], start + 1):
            if not own:
                break
            letters += own
            runs[letters].append(range(start, stop))
    return runs


def _alike(phrase: str, words: Sequence[Word], runs: dict[str, list[range]]) -> Iterator[range]:
    """The likest first."""
    names = ["".join(parts(word)) for word in phrase.split()]
    keys = [spelling(phrase), *(n for n in names if len(n) >= MIN_LETTERS and n not in TITLES)]
    for key in dict.fromkeys(keys):
        sounds = set(pronunciations(key))
        matches = process.extract(key, list(runs), scorer=fuzz.ratio, score_cutoff=40, limit=500)
        for letters, percent, _ in matches:
            is_homophone = not sounds.isdisjoint(pronunciations(letters))
            for run in runs[letters]:
                is_name = all(_may_be_name(words[index]) for index in run)
                if is_homophone or percent >= (ALIKE_FOR_NAMES if is_name else ALIKE):
                    yield run


def _may_be_name(word: Word) -> bool:
    return word.word[0].isupper() or word.confidence < SURE_CONFIDENCE
