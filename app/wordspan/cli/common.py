"""What several commands share."""

import sys
from typing import Annotated, Any

import typer

from wordspan.settings import Settings


def setting(name: str) -> Any:
    """A flag that is described, and given its default, by the setting of the same name."""
    field = Settings.model_fields[name]
    default = next(iter(field.default), None) if isinstance(field.default, tuple) else field.default
    return typer.Option(help=field.description, show_default=default is not None and str(default))


Runtime = Annotated[str | None, setting("runtime")]
Precision = Annotated[str | None, setting("precision")]
ModelName = Annotated[
    str, typer.Argument(help="A name from `wordspan models`, a hub id or a folder.")
]
ModelFlag = Annotated[str | None, typer.Option(help="A name, hub id or folder.")]
Language = Annotated[str | None, typer.Option(help="ISO 639-1, such as en.")]
Spans = Annotated[str, typer.Option(help="refined, or the encoder's frames.")]
ComputeUnits = Annotated[str | None, setting("compute_units")]
Threads = Annotated[int | None, setting("threads")]


def complain(message: str) -> None:
    print(f"wordspan: {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    """One line with no terminal codes, whatever a file's name holds."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
