"""Languages' codes and English names. The names are slow to load, so they wait until needed."""

import re

MAX_CODE_LETTERS = 3
MAX_NAME_LETTERS = 60  # The time to look one up grows with the square of its length.
RENAMED = {"jw": "jv", "iw": "he"}  # Whisper has the first, and its early tokenizers the second.


def language_code(given: str | None) -> str | None:
    """`en-US`, `EN` and `english` all mean `en`. Empty and `auto` mean none."""
    primary = re.split("[-_]", (given or "").strip().lower(), maxsplit=1)[0]
    if primary in ("", "auto"):
        return None
    if not MAX_CODE_LETTERS < len(primary) <= MAX_NAME_LETTERS:
        return RENAMED.get(primary, primary)
    return _code_named(primary) or primary


def language_name(code: str) -> str:
    from langcodes import Language

    return Language.get(code).language_name()


def is_language(code: str) -> bool:
    from langcodes import tag_is_valid

    return tag_is_valid(code)


def _code_named(name: str) -> str | None:
    from langcodes import Language

    try:
        found = Language.find(name, "en")
    except (LookupError, UnicodeError):
        return None
    # The library also takes any word that begins with a name.
    return found.language if found.language_name().lower() == name else None
