"""English words and names, with their sounds, from the CMU Pronouncing Dictionary."""

import gzip
import re
from bisect import bisect_left, bisect_right
from functools import cache
from pathlib import Path

PATH = Path(__file__).parents[1] / "assets" / "cmudict.gz"
VARIANT = re.compile(r"\(\d+\)")


def pronunciations(word: str) -> tuple[str, ...]:
    """Each is a string of phones, the usual one first. A word that it lacks has none."""
    entries, key = _entries(), word.lower()
    first, last = bisect_left(entries, key, key=_word), bisect_right(entries, key, key=_word)
    return tuple(entry.partition(" ")[2] for entry in entries[first:last])


@cache
def _entries() -> list[str]:
    text = gzip.decompress(PATH.read_bytes()).decode()
    return sorted(VARIANT.sub("", text).splitlines(), key=_word)


def _word(entry: str) -> str:
    return entry.partition(" ")[0]
