"""English words and names, with their sounds, from the CMU Pronouncing Dictionary."""

import re
from bisect import bisect_left
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

# Its makers ship it in this package, none of whose code is run here.
PACKAGE, PATH = "pocketsphinx", "pocketsphinx/model/en-us/cmudict-en-us.dict"
VARIANT = re.compile(r"\(\d+\)")


def pronunciations(word: str) -> frozenset[str]:
    """Each is a string of phones. A word that the dictionary lacks has none."""
    entries, key = _entries(), f"{word.lower()} "
    first, last = bisect_left(entries, key), bisect_left(entries, key + "~")
    return frozenset(entry.removeprefix(key) for entry in entries[first:last])


@cache
def _entries() -> list[str]:
    text = Path(str(distribution(PACKAGE).locate_file(PATH))).read_text("utf-8")
    return sorted(VARIANT.sub("", text).splitlines())
