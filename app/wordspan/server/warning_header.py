"""The warnings of an answer whose format has no place for them."""

import json
from collections.abc import Sequence

WARNINGS_HEADER = "x-wordspan-warnings"
MAX_BYTES = 2048  # Proxies refuse an answer whose headers are much larger.


def warning_headers(warnings: Sequence[object]) -> dict[str, str]:
    """A JSON array of their sentences, in ASCII. If some don't fit, the last one counts them."""
    if not warnings:
        return {}
    sentences: list[str] = []
    for warning in warnings:
        if not _fits([*sentences, str(warning)]):
            break
        sentences.append(str(warning))
    else:
        return {WARNINGS_HEADER: json.dumps(sentences)}

    while not _fits(counted := [*sentences, _count(len(warnings) - len(sentences))]):
        sentences.pop()
    return {WARNINGS_HEADER: json.dumps(counted)}


def _fits(sentences: Sequence[str]) -> bool:
    return len(json.dumps(sentences)) <= MAX_BYTES


def _count(left_out: int) -> str:
    more = "is 1 more warning" if left_out == 1 else f"are {left_out} more warnings"
    return f"There {more}; the format json has them all."
