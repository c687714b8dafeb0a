"""The edits that can be asked for, the same in every interface."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from wordspan.editing.matching import spelling
from wordspan.option_set import OptionSet
from wordspan.options import MAX_KEYWORD_CHARS, MAX_KEYWORDS, MAX_NAME_CHARS, is_name


def _several(given: Any) -> Any:
    if isinstance(given, dict):
        return [f"{old}={new}" for old, new in given.items()]
    return [given] if isinstance(given, str) else given


def _renaming(text: str) -> str:
    old, _, new = text.partition("=")
    if not (is_name(old) and is_name(new)):
        raise ValueError(f"must be a speaker, =, and a name of 1 to {MAX_NAME_CHARS} characters")
    return text


def _phrase(text: str) -> str:
    if not spelling(text):
        raise ValueError("must hold a letter or a digit")
    return text


Renaming = Annotated[str, AfterValidator(_renaming)]
Phrase = Annotated[str, Field(max_length=2 * MAX_KEYWORD_CHARS), AfterValidator(_phrase)]
SEVERAL = Field(max_length=MAX_KEYWORDS), BeforeValidator(_several)


class Edits(OptionSet):
    rename: Annotated[tuple[Renaming, ...], *SEVERAL] = ()
    """A speaker's new name: `A=Dr. Lee`. Two that get one name merge."""
    hide: Annotated[tuple[Phrase, ...], *SEVERAL] = ()
    """A word or phrase that becomes `[hidden]`."""
    numbers: Literal["spoken", "digits"] = "spoken"
    """`spoken`: as they were saved. `digits`: 2026 and 3.5."""
    fillers: bool = True
    """Keep "um" and its like."""

    @property
    def names(self) -> dict[str, str]:
        pairs = (renaming.partition("=") for renaming in self.rename)
        return {old.strip(): new.strip() for old, _, new in pairs}

    @property
    def changes_anything(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True))
