"""Where words and phrases end, in the scripts that have no spaces between them."""

from functools import cache
from itertools import accumulate
from typing import Any

from wordspan.text.characters import is_thai

CHINESE = ("zh", "yue")


def phrase_ends(text: str, language: str | None) -> set[int]:
    """Counts of characters, by BudouX."""
    script = "simplified_chinese" if language in CHINESE else "japanese"
    parser = _parser("thai" if any(map(is_thai, text)) else script)
    return set(accumulate(map(len, parser.parse(text))))


@cache
def _parser(script: str) -> Any:
    import budoux

    return getattr(budoux, f"load_default_{script}_parser")()
