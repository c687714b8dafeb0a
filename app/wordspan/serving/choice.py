"""Which of the served models a request means, or needs."""

import re
from collections.abc import Sequence

from wordspan.bundles.bundle import Bundle
from wordspan.errors import UnknownModelError
from wordspan.text.language_names import language_code

# What other servers put around a checkpoint's name: Systran/faster-whisper-small, ggml-small.bin.
CONVERTED_NAME = re.compile(
    r"(?:[\w.-]+/)?(?:faster-|ggml-)?(?:whisper-)?(.+?)(?:-(?:ct2|mlx|int8|fp16|q\d\w*))*(?:\.bin)?"
)
SHORT_NAMES = {"turbo": "large-v3-turbo"}
MAX_NAME_CHARS = 100


def served_as(model: str, names: Sequence[str]) -> str:
    if model in names:
        return model
    for name in names:
        if "whisper-" in name and _checkpoint(name) == _checkpoint(model[:MAX_NAME_CHARS]):
            return name
    served = ", ".join(names)
    raise UnknownModelError(f"Unknown model {model[:MAX_NAME_CHARS]!r}. This server has: {served}.")


def best_for(
    bundles: Sequence[Bundle], languages: Sequence[str | None], task: str = "transcribe"
) -> Bundle:
    """The first that can do the task and has them all. An earlier language counts for more."""
    codes = [code for code in map(language_code, languages) if code]

    def merits(bundle: Bundle) -> list[bool]:
        is_able = task != "translate" or bundle.spec.translates
        return [is_able, *(code in (bundle.languages or codes) for code in codes)]

    return max(bundles, key=merits)


def listener(bundles: Sequence[Bundle]) -> Bundle | None:
    """The best placed to tell a language. Beside an identifier, any quick one will do."""
    able = [bundle for bundle in bundles if not bundle.spec.traits.needs_language]
    if any(bundle.spec.traits.finds_language for bundle in able):
        return able[0]
    return max(able, key=lambda bundle: len(bundle.languages), default=None)


def can_route(first: Bundle, bundles: Sequence[Bundle]) -> bool:
    """Whether one of them can tell a language that `first` lacks."""
    identifiers = (bundle for bundle in bundles if bundle.spec.traits.finds_language)
    has_more = any(set(bundle.languages) - set(first.languages) for bundle in identifiers)
    return bool(first.languages) and has_more


def _checkpoint(name: str) -> str:
    found = CONVERTED_NAME.fullmatch(name.lower())
    return SHORT_NAMES.get(found[1], found[1]) if found else name
