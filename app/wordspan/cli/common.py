"""What several commands share."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

from wordspan.errors import OptionError
from wordspan.formats.registry import FORMATS


def flag(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text)


Formats = Annotated[list[str] | None, flag(f"{', '.join(FORMATS)}. Repeatable.", "--format")]
OutputDir = Annotated[Path | None, flag("Write files here, and mirror a folder's layout.")]
Overwrite = Annotated[bool, flag("Keep no copy of a result that is replaced.", "--overwrite")]
SkipExisting = Annotated[bool, flag("Keep results that exist.", "--skip-existing")]


def refuse_flags(where: str, **flags: object) -> None:
    if given := next((name for name, value in flags.items() if value), None):
        raise OptionError(f"--{given.replace('_', '-')} doesn't apply {where}.", given)


def print_error(message: str) -> None:
    tqdm.write(f"wordspan: {printable(message)}", sys.stderr)  # Above any progress bar.


def printable(text: str) -> str:
    """One line with no terminal codes, whatever a file's name holds."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
