"""Every way in which CTC could emit a run of words, as a graph, and the likeliest path.

A node is a position in the text: node `i` lies before word `i`, and further nodes lie between the
letters of a word. An arc emits one unit for one frame or more, on its way from node to node.
A path may skip words, and speech, at a cost.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordspan.alignment.alphabet import BLANK, Alphabet, Emissions, compounds, substrings
from wordspan.alignment.reference import ReferenceWord
from wordspan.arrays import Floats

FILLER = -1
"""The unit of speech that is not in the text."""

# In nats. Readers leave the text, and come back, mostly between sentences.
EXIT_COST, SENTENCE_EXIT_COST = 6.0, 3.0
SPACE_COST = 0.5  # For a space that only the text has, or only the model.
TAIL_COST = 3.5  # For a word that is only the end of what the model emitted.
HESITATION_COST = 0.1  # For each blank frame inside a word.
GROUP_PAUSE_COST = 0.02  # The same, between the groups of a long number.
Scores = NDArray[np.float64]
Indices = NDArray[np.intp]

# In nats. The floor keeps one misrecognised piece from outweighing a sentence.
FLOOR = -12.0
FILLER_COST = 3.0  # For each frame of speech.
SKIPPED_WORD_COST = 0.25
UNPAUSED_SKIP_COST = 1.0  # For words that go missing where the reader doesn't even pause.
PAUSE_FRAMES = 4


@dataclass(frozen=True, slots=True)
class Arc:
    source: int
    target: int
    unit: int
    entry_cost: float = 0.0
    frame_cost: float = 0.0
    words: range = range(0)
    """Those that it spells a part of: one, or all the words of a compound."""
    letters: bytes = b""


@dataclass(frozen=True)
class Lattice:
    arcs: Sequence[Arc]
    nodes: int
    exit_costs: Sequence[float]
    """For each node between words, the cost of leaving the text there."""


def build_lattice(words: Sequence[ReferenceWord], alphabet: Alphabet) -> Lattice:
    """Each of `words` must have a spelling."""
    breaks = [True, *(word.ends_sentence for word in words[:-1]), True]
    exit_costs = [SENTENCE_EXIT_COST if b else EXIT_COST for b in breaks]
    arcs = [Arc(node, node, BLANK) for node in range(len(breaks))]
    arcs += [Arc(node, node, FILLER, cost) for node, cost in enumerate(exit_costs)]
    new_nodes = count(len(breaks))
    for index, word in enumerate(words):
        last = max((end for _, end, _ in word.parts), default=1)
        joints = [index, *islice(new_nodes, last - 1), index + 1]
        arcs += [Arc(node, node, BLANK, frame_cost=GROUP_PAUSE_COST) for node in joints[1:-1]]
        for start, end, letters in [*((0, last, whole) for whole in word.spellings), *word.parts]:
            nodes = [joints[start], *islice(new_nodes, len(letters) - 1), joints[end]]
            arcs += _spelling(letters, nodes, range(index, index + 1), alphabet)
        for end, letters in compounds(words, index):
            arcs += [
                Arc(index, end, unit, SPACE_COST, words=range(index, end), letters=letters)
                for unit, _ in alphabet.units(letters)
            ]
    return Lattice(arcs, next(new_nodes), exit_costs)


def _spelling(
    letters: bytes, nodes: Sequence[int], word: range, alphabet: Alphabet
) -> Iterator[Arc]:
    """All the ways to cut the letters into pieces, since a model keeps to no single one."""
    for node in nodes[1:-1]:
        yield Arc(node, node, BLANK, frame_cost=HESITATION_COST)
    for start, end in substrings(letters):
        for unit, opens in alphabet.units(letters[start:end]):
            cost = SPACE_COST * opens if start else TAIL_COST * (not opens and nodes[0] == word[0])
            yield Arc(nodes[start], nodes[end], unit, cost, words=word, letters=letters[start:end])


def best_path(lattice: Lattice, emissions: Emissions) -> tuple[list[Arc], Floats]:
    """The arc of each frame, and its unit's log probability there. There must be a frame."""
    arcs = lattice.arcs
    units, columns = np.unique([arc.unit for arc in arcs], return_inverse=True)
    log_probs = _log_probs(emissions, units)
    sources = np.array([arc.source for arc in arcs])
    entry_costs, frame_costs = np.array([(a.entry_cost, a.frame_cost) for a in arcs]).T
    is_piece, each_arc = units[columns] > BLANK, np.arange(len(arcs))
    nodes = _Nodes(lattice)
    skip_costs = UNPAUSED_SKIP_COST * ~_in_pause(emissions)

    scores = np.full(len(arcs), -np.inf)
    scores[0] = 0  # As if after a blank before the first word.
    came_from = np.empty((len(emissions), len(arcs)), np.int32)
    for frame, row in enumerate(log_probs):
        reached, through = (at[sources] for at in nodes.reach(scores, skip_costs[frame]))
        # Only a blank makes two pieces of one that comes twice.
        is_repeat = is_piece & (columns[through] == columns)
        entering = np.where(is_repeat, -np.inf, reached - entry_costs)
        came_from[frame] = np.where(entering > scores, through, each_arc)
        scores = np.maximum(entering, scores) + row[columns] - frame_costs

    path = [nodes.reach(scores, 0.0)[1][len(lattice.exit_costs) - 1]]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    path.reverse()
    return [arcs[index] for index in path], log_probs[np.arange(len(path)), columns[path]]


class _Nodes:
    def __init__(self, lattice: Lattice) -> None:
        targets = np.array([arc.target for arc in lattice.arcs])
        self._order = np.argsort(targets, kind="stable")
        self._targets = targets[self._order]
        self._firsts = np.searchsorted(self._targets, np.arange(lattice.nodes))
        self._half_exit = np.array(lattice.exit_costs) / 2
        self._between = np.arange(len(lattice.exit_costs))

    def reach(self, scores: Scores, skip_cost: float) -> tuple[Scores, Indices]:
        """The best score at each node, and the arc that gave it. Skipping words takes no time."""
        ordered = scores[self._order]
        best = np.maximum.reduceat(ordered, self._firsts)
        arcs = np.where(ordered == best[self._targets], self._order, len(scores))
        through = np.minimum.reduceat(arcs, self._firsts)

        between, passed = self._between, SKIPPED_WORD_COST * self._between
        leaving = best[between] - self._half_exit + passed
        left = np.maximum.accumulate(leaving)
        origins = np.maximum.accumulate(np.where(leaving == left, between, 0))
        landing = left - self._half_exit - passed - skip_cost
        skips = np.flatnonzero(landing > best[between])
        best[skips], through[skips] = landing[skips], through[origins[skips]]
        return best, through


def _log_probs(emissions: Emissions, units: Indices) -> Floats:
    table, silence = emissions.table(units), emissions.silence
    table[:, units == FILLER] = (silence + (1 - silence) * np.exp(-FILLER_COST))[:, None]
    return np.asarray(np.log(table.clip(min=np.exp(FLOOR))), np.float32)


def _in_pause(emissions: Emissions) -> NDArray[np.bool_]:
    """For each frame, whether those before it are silent."""
    silent = np.pad(emissions.silence[:-1] > 0.5, (PAUSE_FRAMES, 0), constant_values=True)
    return np.asarray(sliding_window_view(silent, PAUSE_FRAMES).all(axis=1))
