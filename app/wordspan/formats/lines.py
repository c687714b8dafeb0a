"""The cheapest way to break a cue into lines, for every cue that a passage could have."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.formats.breaks import Unit

MAX_CUE_UNITS = 60
# On the scale of `breaks.py`.
LINE_COST, LINE_BREAK_SHARE, RAGGEDNESS_COST = 0.5, 0.6, 1.5


@dataclass(frozen=True)
class Ways:
    """Of the cues that begin at one unit. Each array is indexed by a cue's count of units."""

    start: int
    costs: list[float]
    """Up to the last cue that fits."""
    line_counts: np.ndarray
    last_breaks: np.ndarray
    """For each count of lines, how many units come before the last line."""

    def edges(self, count: int) -> list[int]:
        """The units at which the cue's lines start and end."""
        edges = [count]
        for line in range(self.line_counts[count], -1, -1):
            edges.append(int(self.last_breaks[line, edges[-1]]))
        return [self.start + edge for edge in reversed(edges)]


class LineBreaker:
    def __init__(self, units: Sequence[Unit], width: int, lines: int) -> None:
        self._width, self._lines = width, lines
        self._ends = np.cumsum([0, *(len(unit.space + unit.text) for unit in units)])
        self._starts = self._ends + np.array([*(len(unit.space) for unit in units), 0])
        self._break_costs = LINE_COST + LINE_BREAK_SHARE * np.array([0, *(u.cost for u in units)])

    def ways(self, starts: np.ndarray, indents: np.ndarray) -> list[Ways]:
        """Many at once, as a long line can be broken in thousands of ways."""
        room = self._starts[starts] + self._width
        per_line = max((np.searchsorted(self._ends, room, "right") - 1 - starts).max(), 1)
        most = min(MAX_CUE_UNITS, len(self._ends) - 1 - starts[0])
        costs = np.full((self._lines, len(starts), most + 1), np.inf)
        last_breaks = np.zeros(costs.shape, np.uint8)
        costs[0, :, 1 : per_line + 1] = self._line_costs(starts, min(per_line, most), indents)
        for line in range(1, self._lines):
            is_reached = np.isfinite(costs[line - 1, :, :-1]).any(axis=0)
            for before in np.flatnonzero(is_reached).tolist():
                first = np.minimum(starts + before, len(self._ends) - 1)
                so_far = costs[line - 1, :, before] + self._break_costs[first]
                totals = so_far[:, None] + self._line_costs(first, most - before, 0)
                is_better = totals < costs[line, :, before + 1 :]
                costs[line, :, before + 1 :][is_better] = totals[is_better]
                last_breaks[line, :, before + 1 :][is_better] = before
        best, line_counts = costs.min(axis=0), costs.argmin(axis=0)
        fitting = np.isfinite(best).sum(axis=1)
        return [
            Ways(start, best[i, : fitting[i] + 1].tolist(), line_counts[i], last_breaks[:, i])
            for i, start in enumerate(starts.tolist())
        ]

    def _line_costs(self, first: np.ndarray, most: int, indents: np.ndarray | int) -> np.ndarray:
        """Of lines of one to `most` units. One unit alone always fits."""
        counts = np.arange(1, most + 1)
        stops = first[:, None] + counts
        chars = self._ends.take(stops, mode="clip") - (self._starts[first] - indents)[:, None]
        fill = chars / self._width
        fits = ((fill <= 1) | (counts == 1)) & (stops < len(self._ends))
        return np.where(fits, RAGGEDNESS_COST * np.minimum(fill, 2) ** 2, np.inf)
