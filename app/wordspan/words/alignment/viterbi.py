"""The likeliest path through a lattice. It may pass over words, and over speech, at a price."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.words.alignment.alphabet import SILENT, Emissions
from wordspan.words.alignment.lattice import FILLER, Arc, Lattice

Scores = NDArray[np.float64]
Indices = NDArray[np.intp]

# In nats. The floor keeps one misheard piece from outweighing a sentence.
FLOOR = -12.0
FILLER_COST = 3.0  # For each frame of speech.
SKIPPED_WORD_COST = 0.25
HASTY_SKIP_COST = 1.0  # For words that go missing where the reader doesn't even pause.
PAUSE_FRAMES = 4


def best_path(lattice: Lattice, emissions: Emissions) -> tuple[list[Arc], Floats]:
    """The arc of each frame, and its unit's log probability there. There must be a frame."""
    arcs = lattice.arcs
    units, columns = np.unique([arc.unit for arc in arcs], return_inverse=True)
    log_probs = _log_probs(emissions, units)
    sources = np.array([arc.source for arc in arcs])
    entry_costs, frame_costs = np.array([(a.entry_cost, a.frame_cost) for a in arcs]).T
    is_piece, each_arc = units[columns] > SILENT, np.arange(len(arcs))
    nodes = _Nodes(lattice)
    haste = HASTY_SKIP_COST * ~_in_pause(emissions)

    scores = np.full(len(arcs), -np.inf)
    scores[0] = 0  # As if after a blank before the first word.
    came_from = np.empty((len(emissions), len(arcs)), np.int32)
    for frame, row in enumerate(log_probs):
        reached, through = (at[sources] for at in nodes.reach(scores, haste[frame]))
        # Only a blank makes two pieces of one that comes twice.
        entering = np.where(
            is_piece & (columns[through] == columns), -np.inf, reached - entry_costs
        )
        came_from[frame] = np.where(entering > scores, through, each_arc)
        scores = np.maximum(entering, scores) + row[columns] - frame_costs

    path = [nodes.reach(scores, 0.0)[1][len(lattice.stray_costs) - 1]]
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
        self._half_stray = np.array(lattice.stray_costs) / 2
        self._between = np.arange(len(lattice.stray_costs))

    def reach(self, scores: Scores, haste: float) -> tuple[Scores, Indices]:
        """The best score at each node, and the arc that gave it. Skipping words takes no time."""
        ordered = scores[self._order]
        best = np.maximum.reduceat(ordered, self._firsts)
        places = np.where(ordered == best[self._targets], self._order, len(scores))
        through = np.minimum.reduceat(places, self._firsts)

        between, passed = self._between, SKIPPED_WORD_COST * self._between
        leaving = best[between] - self._half_stray + passed
        left = np.maximum.accumulate(leaving)
        origins = np.maximum.accumulate(np.where(leaving == left, between, 0))
        landing = left - self._half_stray - passed - haste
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
