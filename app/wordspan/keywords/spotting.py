"""Spotting keywords in CTC's frames, in the manner of NeMo's word spotter.

Paths start wherever a word of the greedy path starts, follow the likely pieces of each
frame, and must end where a greedy word ends. So a keyword replaces whole words, and pays for every
sound in them that it leaves out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.keywords.tree import KeywordTree, Match, Prefix, may_displace, top_classes
from wordspan.words.pieces import EDGE, Piece, is_boundary

BONUS_PER_PIECE = 4.0
BEAM = 32
CLOSE_PENALTY = 5.0  # In nats. CTC is so sure of itself that a near word mostly costs 8 to 14.
MAX_BLANK_FRAMES = 12  # No keyword has a pause of a second in it.


@dataclass(frozen=True)
class _Path:
    prefix: Prefix
    start: int
    classes: tuple[int, ...]
    """One for each frame from `start` on."""
    blanks: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.classes)


def spot(
    log_probs: Floats, greedy: NDArray[np.intp], tree: KeywordTree, pieces: Sequence[Piece]
) -> NDArray[np.intp]:
    """The `greedy` class of each frame, except where a keyword wins."""
    classes = greedy.copy()
    spotted = list(_spotted(log_probs, classes.tolist(), tree, pieces))
    is_taken = np.zeros(len(classes), bool)
    for _, path in sorted(spotted, key=lambda found: found[0]):
        if not is_taken[path.start : path.end].any():
            is_taken[path.start : path.end] = True
            classes[path.start : path.end] = path.classes
    return classes


def _spotted(
    log_probs: Floats, greedy: list[int], tree: KeywordTree, pieces: Sequence[Piece]
) -> Iterator[tuple[Match, _Path]]:
    """Every path that spells a keyword, and can afford to."""
    before = _latest(greedy, pieces)
    after = _latest(greedy[::-1], pieces)[::-1]
    in_run = [False, *(a == b and not pieces[a].is_blank for a, b in pairwise(greedy)), False]
    paths: list[_Path] = []
    for frame, row in enumerate(log_probs):
        candidates = top_classes(row)
        expanded = [p for path in paths for p in _expand(path, candidates, tree, pieces)]
        if not in_run[frame] and is_boundary(before[frame], after[frame]):
            expanded += [
                _Path(prefix, frame, (token,))
                for token, penalty in candidates
                if is_boundary(before[frame], pieces[token])
                and (prefix := tree.extend(Prefix(), pieces[token], penalty))
            ]
        paths = _pruned(expanded)
        if not in_run[frame + 1] and is_boundary(before[frame + 1], after[frame + 1]):
            for path in (path for path in paths if tree.is_spelled(path.prefix)):
                match = tree.match(path.prefix, BONUS_PER_PIECE)
                if not match or not _replaces_words(path, greedy, after[frame + 1], pieces):
                    continue
                decoded = [pieces[index] for index, _ in groupby(greedy[path.start : path.end])]
                if may_displace(match, decoded, CLOSE_PENALTY):
                    yield match, path


def _replaces_words(path: _Path, greedy: list[int], after: Piece, pieces: Sequence[Piece]) -> bool:
    """Whether the greedy path has letters in these frames, and what follows stays a word apart."""
    last = next(pieces[index] for index in reversed(path.classes) if not pieces[index].is_blank)
    has_letters = any(pieces[index].letters for index in greedy[path.start : path.end])
    return has_letters and is_boundary(last, after)


def _latest(classes: Sequence[int], pieces: Sequence[Piece]) -> list[Piece]:
    """For the start of each frame, and for the end, the last piece so far that is no blank."""
    decoded = (pieces[index] for index in classes)
    return list(accumulate(decoded, lambda old, new: old if new.is_blank else new, initial=EDGE))


def _expand(
    path: _Path, candidates: Sequence[tuple[int, float]], tree: KeywordTree, pieces: Sequence[Piece]
) -> Iterator[_Path]:
    for token, penalty in candidates:
        piece = Piece() if token == path.classes[-1] else pieces[token]  # A run is one piece.
        blanks = 0 if piece.letters else path.blanks + 1
        if blanks <= MAX_BLANK_FRAMES and (prefix := tree.extend(path.prefix, piece, penalty)):
            yield _Path(prefix, path.start, (*path.classes, token), blanks)


def _pruned(paths: Sequence[_Path]) -> list[_Path]:
    """Of paths in the same state, the one with the least penalty; and of those, a beam."""
    best: dict[tuple[bytes, frozenset[int], int], _Path] = {}
    for path in sorted(paths, key=lambda path: path.prefix.penalty):
        best.setdefault((path.prefix.letters, path.prefix.spaces, path.classes[-1]), path)
    return list(best.values())[:BEAM]
