"""The labels with which a script's lines name their speakers: `Ann:`, `DR. REED:`, `Speaker 2:`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

# Up to four words. A line of dialogue may open with a dash, and a time of day is no label.
LABEL = re.compile(
    r"(?:[-–—] ?|>> ?)?([^\W\d_][\w.'’-]{0,19}(?: [\w.'’-]{1,14}){0,3}) ?(?::(?!\d|//)|：) ?"
)
RECURRENCES = 3


@dataclass(frozen=True)
class Line:
    text: str
    speaker: str | None = None
    """Only where it is named."""


def without_labels(lines: Sequence[Line]) -> list[Line]:
    """One that isn't written as a name must recur, since "He said:" is no label."""
    found = [LABEL.match(line.text) for line in lines]
    counts = Counter(label[1] for label in found if label)
    unlabelled = []
    for line, label in zip(lines, found, strict=True):
        if label and (_is_name(label[1]) or counts[label[1]] >= RECURRENCES):
            line = Line(line.text[label.end() :], label[1])
        unlabelled.append(line)
    return unlabelled


def is_script(lines: Sequence[Line]) -> bool:
    """Plainly: two speakers or more, who begin half of its lines or keep coming back."""
    bare = without_labels([Line(line.text) for line in lines])
    counts = Counter(line.speaker for line in bare if line.speaker)
    if len(counts) < 2:
        return False
    _, (_, second) = counts.most_common(2)
    return 2 * counts.total() >= len(lines) or second >= RECURRENCES


def _is_name(label: str) -> bool:
    return not any(word[0].islower() for word in label.split())
