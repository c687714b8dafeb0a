"""CTC forced alignment, as a pure function."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from wordspan.words.alignment.alphabet import Alphabet, Emissions
from wordspan.words.alignment.anchors import stretches
from wordspan.words.alignment.gaps import claim_misheard
from wordspan.words.alignment.lattice import build_lattice
from wordspan.words.alignment.script import Written, split_words
from wordspan.words.alignment.viterbi import best_path
from wordspan.words.grouping import Heard
from wordspan.words.spelling import fold


def force_align(
    words: Sequence[Written],
    alphabet: Alphabet,
    emissions: Emissions,
    heard: Sequence[Heard],
    language: str,
) -> list[Heard | None]:
    """Each word at its frames, or `None` if it wasn't said. `heard` is the greedy transcript."""
    spoken = [index for index, word in enumerate(words) if word.spellings]
    script = [words[index] for index in spoken]
    units = [(fold(unit), word.start) for word in heard for unit in split_words(word.text)]
    frames = np.searchsorted(emissions.starts, [start for _, start in units]).tolist()
    placed: list[Heard | None] = [None] * len(words)
    for stretch in stretches(script, [letters for letters, _ in units], frames, len(emissions)):
        indices = [spoken[index] for index in stretch.words]
        found = _align([words[index] for index in indices], alphabet, emissions[stretch.frames])
        for index, word in zip(indices, found, strict=True):
            placed[index] = word
    return claim_misheard(words, placed, heard, language)


def _align(
    words: Sequence[Written], alphabet: Alphabet, emissions: Emissions
) -> Iterator[Heard | None]:
    arcs, log_probs = best_path(build_lattice(words, alphabet), emissions)
    pieces: defaultdict[int, list[Heard]] = defaultdict(list)
    last = 0
    for arc, run in groupby(arcs):
        first, last = last, last + len(list(run))
        start, end = emissions.span(first, last)
        log_prob, letters = float(log_probs[first:last].sum()), arc.letters.decode(errors="replace")
        for share, index in enumerate(arc.words):  # The words of a compound share its frames.
            begins, ends = (start + (end - start) * n // len(arc.words) for n in (share, share + 1))
            pieces[index].append(Heard(letters, begins, ends, log_prob, last - first, (letters,)))
    return (_joined(word.text, pieces[index]) for index, word in enumerate(words))


def _joined(text: str, pieces: Sequence[Heard]) -> Heard | None:
    if not pieces:
        return None
    log_prob, count = sum(p.log_prob for p in pieces), sum(p.count for p in pieces)
    return Heard(
        text, pieces[0].start, pieces[-1].end, log_prob, count, tuple(p.text for p in pieces)
    )
