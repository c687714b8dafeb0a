"""The pieces in which a model could spell a text, and how likely each is in each frame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from wordspan.alignment.reference import ReferenceWord
from wordspan.arrays import Floats
from wordspan.words.pieces import Piece

BLANK = 0
"""The unit of the blank, and of every piece that is not spoken."""
KEPT_PER_FRAME = 24
MAX_PIECE_LETTERS = 24


@dataclass(frozen=True, eq=False)
class Emissions:
    """The likeliest units of each frame: 9 MB an hour."""

    starts: NDArray[np.intp]
    """Of the frames, in samples. They skip what never reached the model."""
    units: NDArray[np.int32]
    probabilities: Floats
    """Both are `[frames, kept]`. A unit may come more than once in a frame."""
    frame_samples: int

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, frames: slice) -> "Emissions":
        starts, units = self.starts[frames], self.units[frames]
        return Emissions(starts, units, self.probabilities[frames], self.frame_samples)

    @classmethod
    def joined(cls, parts: Sequence["Emissions"]) -> "Emissions":
        return cls(
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.units for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
            parts[0].frame_samples,
        )

    def span(self, first: int, last: int) -> tuple[int, int]:
        """In samples, of the frames from `first` up to `last`."""
        return int(self.starts[first]), int(self.starts[last - 1]) + self.frame_samples

    @property
    def silence(self) -> Floats:
        """For each frame, the probability that nothing is spoken."""
        return self.table(np.array([BLANK]))[:, 0]

    def table(self, units: NDArray[np.intp]) -> Floats:
        """`[frames, units]` probabilities, for units in ascending order."""
        columns = np.searchsorted(units, self.units).clip(max=len(units) - 1)
        frames, ranks = np.nonzero(units[columns] == self.units)
        table = np.zeros((len(self), len(units)), np.float32)
        np.add.at(table, (frames, columns[frames, ranks]), self.probabilities[frames, ranks])
        return table.clip(max=1)


class Alphabet:
    """A *unit* is all the pieces that differ only in case, accents and trailing punctuation."""

    def __init__(self, words: Sequence[ReferenceWord], pieces: Sequence[Piece]) -> None:
        known = frozenset(piece.letters for piece in pieces)
        wanted = {b"", *_parts(words, known)}
        numbers = {(b"", False): BLANK}
        units = {
            index: numbers.setdefault((p.letters, p.opens and bool(p.letters)), len(numbers))
            for index, p in enumerate(pieces)
            if p.letters in wanted
        }
        self.classes = tuple(units)
        """Those whose log probabilities `emissions` needs."""
        self._unit_of_class = np.array(list(units.values()), np.int32)
        self._units: defaultdict[bytes, list[tuple[int, bool]]] = defaultdict(list)
        for (letters, opens), unit in numbers.items():
            self._units[letters].append((unit, opens))

    def units(self, letters: bytes) -> Sequence[tuple[int, bool]]:
        """Those that spell these letters, each with whether it opens a word."""
        return self._units.get(letters, ())

    def emissions(self, log_probs: Floats, start: int, frame_samples: int) -> Emissions:
        """From `[frames, classes]`, for a window that begins at `start`."""
        kept = min(KEPT_PER_FRAME, len(self.classes))
        best = np.argpartition(log_probs, -kept, axis=1)[:, -kept:]
        starts = start + frame_samples * np.arange(len(log_probs))
        probabilities = np.exp(np.take_along_axis(log_probs, best, axis=1))
        return Emissions(starts, self._unit_of_class[best], probabilities, frame_samples)


def substrings(letters: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each run of letters that could be one piece."""
    for start in range(len(letters)):
        for end in range(start + 1, min(start + MAX_PIECE_LETTERS, len(letters)) + 1):
            yield start, end


def compounds(words: Sequence[ReferenceWord], first: int) -> Iterator[tuple[int, bytes]]:
    """Runs of words that could be one piece, as "to day" is. Yields their ends and letters."""
    letters = b""
    for end, word in enumerate(words[first : first + MAX_PIECE_LETTERS], first + 1):
        letters += word.spellings[0]
        if len(letters) > MAX_PIECE_LETTERS:
            return
        if end > first + 1:
            yield end, letters


@lru_cache(maxsize=8)
def _prefixes(known: frozenset[bytes]) -> set[bytes]:
    return {letters[:end] for letters in known for end in range(len(letters) + 1)}


def _parts(words: Sequence[ReferenceWord], known: frozenset[bytes]) -> Iterator[bytes]:
    """The `known` pieces that lie in the words."""
    prefixes = _prefixes(known)
    spoken = [word for word in words if word.spellings]
    for letters in {letters for word in set(spoken) for letters in word.all_letters}:
        for start in range(len(letters)):
            runs = (letters[start:end] for end in range(start + 1, len(letters) + 1))
            yield from known & set(takewhile(prefixes.__contains__, runs))
    for first in range(len(spoken)):
        yield from (letters for _, letters in compounds(spoken, first) if letters in known)
