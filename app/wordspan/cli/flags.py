"""Groups of flags that commands share. Those of options derive from their fields."""

from collections.abc import Callable, Collection, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from wordspan.option_set import OptionSet, Use, is_repeatable

Command = Callable[..., None]
Given = dict[str, Any]
"""A group's values by name, not yet checked."""


def with_flags(**groups: Sequence[Parameter]) -> Callable[[Command], Command]:
    """Each group's flags take the place of the parameter of its name, which gets their values."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def grouped(**flags: Any) -> None:
            for name, group in groups.items():
                flags[name] = {flag.name: flags.pop(flag.name) for flag in group}
            command(**flags)

        parameters = [
            flag.replace(kind=Parameter.KEYWORD_ONLY)
            for name, own in signature(command).parameters.items()
            for flag in groups.get(name, [own])
        ]
        grouped.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
        grouped.__annotations__ = {flag.name: flag.annotation for flag in parameters}
        return grouped

    return decorate


def option_flags(
    options: type[OptionSet], use: Use = Use.ANY, *, without: Collection[str] = ()
) -> list[Parameter]:
    return [
        _flag(name, field) for name, field in options.fields(use).items() if name not in without
    ]


def field_flags(dataclass: type) -> list[Parameter]:
    """Of one whose fields are annotated for Typer."""
    return list(signature(dataclass).parameters.values())


def _flag(name: str, field: FieldInfo) -> Parameter:
    """Its value stays a string, for the field to check as it does a form's."""
    text = str(field.description).replace("`", "")
    kind: Any = str | None
    default = field.default
    if is_repeatable(field):
        kind, default, text = list[str] | None, None, f"{text} Repeatable."
    elif field.annotation in (bool, bool | None):
        kind = field.annotation
    annotation = Annotated[kind, typer.Option(help=text, metavar="VALUE")]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
