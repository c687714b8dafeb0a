"""The flags of the commands that load a model."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from wordspan.backends import BACKENDS
from wordspan.loading.candidates import WITH_DEVICES, LoadOptions
from wordspan.settings import Settings, read_settings


def setting(name: str, values: Iterable[str] = ()) -> Any:
    """A flag that is described, and given its default, by the setting of the same name."""
    field = Settings.model_fields[name]
    default = None if field.default_factory else field.default
    default = next(iter(default), None) if isinstance(default, tuple) else default
    text = " ".join([str(field.description), *values])
    return typer.Option(help=text, show_default=default is not None and str(default))


_RUNTIMES = (f"{backend.name} is {backend.title}." for backend in BACKENDS.values())
_PRECISIONS = (f"On {b.name}: {', '.join(b.precisions)}." for b in BACKENDS.values())
_DEVICES = (f"On {b.name}: {', '.join(b.devices)}." for b in WITH_DEVICES)

Runtime = Annotated[str | None, setting("runtime", _RUNTIMES)]
Precision = Annotated[str | None, setting("precision", _PRECISIONS)]
ComputeUnits = Annotated[str | None, setting("compute_units", _DEVICES)]
Threads = Annotated[int | None, setting("threads")]
SpeakerModel = Annotated[Path | None, setting("speaker_model")]
ModelName = Annotated[str, typer.Argument(help="A name from `wordspan models`, hub id or folder.")]


def load_options(model: str | None, *flags: str | int | None) -> LoadOptions:
    """`flags` are in the order of its fields. One that wasn't given is read from its variable."""
    names = [field.name for field in fields(LoadOptions)[1:]]
    settings = read_settings(**dict(zip(names, flags, strict=False)))
    model = settings.model[0] if model is None else model
    return LoadOptions(model, *(getattr(settings, name) for name in names))
