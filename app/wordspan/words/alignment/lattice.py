"""Every way in which CTC could emit a run of words, as a graph.

A node is a place in the text: node `i` lies before word `i`, and further nodes lie between the
letters of a word. An arc emits one unit for one frame or more, on its way from node to node.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from wordspan.words.alignment.alphabet import SILENT, Alphabet, compounds, substrings
from wordspan.words.alignment.script import Written

FILLER = -1
"""The unit of speech that is not in the text."""

# In nats. Readers stray, and come back, mostly between sentences.
STRAY_COST, STRAY_BETWEEN_SENTENCES_COST = 6.0, 3.0
SPACE_COST = 0.5  # For a space that only the text has, or only the model.
TAIL_COST = 3.5  # For a word that is only the end of what the model heard.
HESITATION_COST = 0.1  # For each blank frame inside a word.


@dataclass(frozen=True, slots=True)
class Arc:
    source: int
    target: int
    unit: int
    entry_cost: float = 0.0
    frame_cost: float = 0.0
    words: range = range(0)
    """Those that it says a part of: one, or all the words of a compound."""
    letters: bytes = b""


@dataclass(frozen=True)
class Lattice:
    arcs: Sequence[Arc]
    nodes: int
    stray_costs: Sequence[float]
    """For each node between words, the cost of leaving the text there."""


def build_lattice(words: Sequence[Written], alphabet: Alphabet) -> Lattice:
    """Each of `words` must have a spelling."""
    breaks = [True, *(word.ends_sentence for word in words[:-1]), True]
    stray_costs = [STRAY_BETWEEN_SENTENCES_COST if b else STRAY_COST for b in breaks]
    arcs = [Arc(node, node, SILENT) for node in range(len(breaks))]
    arcs += [Arc(node, node, FILLER, cost) for node, cost in enumerate(stray_costs)]
    new_nodes = count(len(breaks))
    for index, word in enumerate(words):
        for letters in word.spellings:
            nodes = [index, *(next(new_nodes) for _ in letters[1:]), index + 1]
            arcs += _spelling(letters, nodes, range(index, index + 1), alphabet)
        for end, letters in compounds(words, index):
            arcs += [
                Arc(index, end, unit, SPACE_COST, words=range(index, end), letters=letters)
                for unit, _ in alphabet.units(letters)
            ]
    return Lattice(arcs, next(new_nodes), stray_costs)


def _spelling(
    letters: bytes, nodes: Sequence[int], word: range, alphabet: Alphabet
) -> Iterator[Arc]:
    """All the ways to cut the letters into pieces, since a model keeps to no single one."""
    for node in nodes[1:-1]:
        yield Arc(node, node, SILENT, frame_cost=HESITATION_COST)
    for start, end in substrings(letters):
        for unit, opens in alphabet.units(letters[start:end]):
            cost = SPACE_COST * opens if start else TAIL_COST * (not opens)
            yield Arc(nodes[start], nodes[end], unit, cost, words=word, letters=letters[start:end])
