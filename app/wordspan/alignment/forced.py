"""CTC forced alignment: a text's words at the frames of a model's output."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from wordspan.alignment.alphabet import Alphabet, Emissions
from wordspan.alignment.anchors import chunks
from wordspan.alignment.gaps import Alignment, place_substituted
from wordspan.alignment.lattice import best_path, build_lattice
from wordspan.alignment.reference import ReferenceWord, reference_words, split_words
from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.text.spelling import fold
from wordspan.words.pieces import Piece
from wordspan.words.tokens import Token
from wordspan.words.word import TimedWord, group


class ForcedAligner:
    """Takes windows in order, and keeps only the likeliest pieces of each frame."""

    def __init__(
        self, words: Iterable[str], language: str, pieces: Sequence[Piece], frame: int
    ) -> None:
        self.words = reference_words(words, language)
        self.greedy: list[TimedWord] = []
        """The model's own hypothesis."""
        self._alphabet = Alphabet(self.words, pieces)
        self.classes = self._alphabet.classes
        self._language, self._frame_samples, self._end = language, frame, 0
        self._emissions: list[Emissions] = []

    def add(self, window: Window, tokens: Sequence[Token], log_probs: Floats | None) -> None:
        """`log_probs` is `[frames, classes]`."""
        assert log_probs is not None
        emissions = self._alphabet.emissions(log_probs, window.start, self._frame_samples)
        seam = window.start
        if window.start < self._end:
            earlier = self._emissions[-1]
            seam = _seam(earlier, emissions, window.start)
            self._emissions[-1] = earlier[: bisect_left(earlier.starts, seam)]
            while self.greedy and self.greedy[-1].start >= seam:
                self.greedy.pop()
        self._emissions.append(emissions[bisect_left(emissions.starts, seam) :])
        covered, self._end = max(seam, self.greedy[-1].end if self.greedy else 0), window.end
        words = (word.shifted(window.start) for word in group(tokens)[1])
        self.greedy += [word for word in words if word.start >= covered]

    def align(self) -> Alignment:
        words, placed = self.words, list[TimedWord | None]([None] * len(self.words))
        if not self._emissions:
            return placed
        emissions = Emissions.joined(self._emissions)
        spoken = [index for index, word in enumerate(words) if word.spellings]
        units = [(fold(unit), w.start) for w in self.greedy for unit in split_words(w.text)]
        starts = np.searchsorted(emissions.starts, [start for _, start in units]).tolist()
        reference, greedy = [words[index] for index in spoken], [letters for letters, _ in units]
        for chunk in chunks(reference, greedy, starts, len(emissions)):
            own = [reference[index] for index in chunk.words]
            found = _align(own, self._alphabet, emissions[chunk.frames])
            for index, word in zip(chunk.words, found, strict=True):
                placed[spoken[index]] = word
        return place_substituted(words, placed, self.greedy, self._language)


def _seam(earlier: Emissions, later: Emissions, start: int) -> int:
    """Where to change to the window that begins at `start`: at a pause in mid-overlap."""
    tail = earlier[bisect_left(earlier.starts, start) :]
    shared = min(len(tail), len(later))
    silence = tail[:shared].silence * later[:shared].silence
    frames = sorted(range(shared // 4 + 1, shared - shared // 4), key=lambda i: abs(i - shared / 2))
    quietest = max(frames, key=lambda i: round(silence[i - 1] + silence[i], 1), default=0)
    return start + quietest * later.frame_samples


def _align(
    words: Sequence[ReferenceWord], alphabet: Alphabet, emissions: Emissions
) -> Iterator[TimedWord | None]:
    arcs, log_probs = best_path(build_lattice(words, alphabet), emissions)
    tokens: defaultdict[int, list[Token]] = defaultdict(list)
    last = 0
    for arc, run in groupby(arcs):
        first, last = last, last + len(list(run))
        start, end = emissions.span(first, last)
        log_prob, letters = float(log_probs[first:last].sum()), arc.letters.decode(errors="replace")
        for share, index in enumerate(arc.words):  # The words of a compound share its frames.
            begins, ends = (start + (end - start) * n // len(arc.words) for n in (share, share + 1))
            tokens[index].append(Token(arc.unit, begins, ends, log_prob, last - first, letters))
    for index, word in enumerate(words):
        own = tuple(tokens[index])
        yield TimedWord(word.text, own[0].start, own[-1].end, own) if own else None
