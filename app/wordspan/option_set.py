"""Options as pydantic fields. Forms, queries, flags, arguments and OpenAPI derive from those."""

import re
from collections.abc import Callable, Mapping
from enum import Flag, auto
from functools import wraps
from inspect import Parameter, signature
from typing import Any, ParamSpec, Self, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from wordspan.errors import OptionError

Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")

SHOWN_CHARS = 100


class Use(Flag):
    """What an option applies to. A field that doesn't say applies to all."""

    NONE = 0
    TRANSCRIPTION = auto()
    ALIGNMENT = auto()
    STREAM = auto()
    RECORDINGS = TRANSCRIPTION | ALIGNMENT
    RECOGNITION = TRANSCRIPTION | STREAM
    ANY = RECORDINGS | STREAM


class OptionSet(BaseModel):
    """A field's docstring is its description, in the OpenAPI reference and in `--help`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Raises `OptionError` for the first value that is wrong."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise _refusal(error.errors()[0]) from None

    @classmethod
    def fields(cls, use: Use = Use.ANY) -> dict[str, FieldInfo]:
        return {name: field for name, field in cls.model_fields.items() if _uses(field) & use}

    @classmethod
    def schemas(cls, use: Use = Use.ANY) -> dict[str, dict[str, Any]]:
        """The JSON schema of each field."""
        properties = cls.model_json_schema()["properties"]
        return {name: properties[name] for name in cls.fields(use)}

    def require_use(self, use: Use, subject: str) -> None:
        """Refuses an option that would have no effect."""
        for name in self.model_dump(exclude_defaults=True):
            if name not in self.fields(use):
                raise OptionError(f"{name} doesn't apply to {subject}.", name)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_values(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """A form's empty field, or an argument of `None`, takes its default."""
        return {name: value for name, value in given.items() if not _is_empty(value)}


def is_repeatable(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is tuple


def takes(
    options: type[OptionSet], use: Use = Use.ANY
) -> Callable[[Callable[Arguments, Output]], Callable[Arguments, Output]]:
    """Spells out a function's `**keywords` as these options, for `help`. Others are refused."""
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=field.default, annotation=field.annotation)
        for name, field in options.fields(use).items()
    ]

    def decorate(function: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
        *own, _ = signature(function).parameters.values()
        spelled_out = signature(function).replace(parameters=[*own, *keywords])

        @wraps(function)
        def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Output:
            spelled_out.bind(*args, **kwargs)
            return function(*args, **kwargs)

        checked.__signature__ = spelled_out  # type: ignore[attr-defined]
        return checked

    return decorate


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value)


def _uses(field: FieldInfo) -> Use:
    return next((mark for mark in field.metadata if isinstance(mark, Use)), Use.ANY)


def _refusal(problem: ErrorDetails) -> OptionError:
    """pydantic's "Input should be 'a' or 'b'" becomes "name must be a or b, not 'c'."."""
    name, given = str(problem["loc"][0]), problem["input"]
    if problem["type"] == "missing":
        return OptionError(f"{name} must be given.", name)
    rule = re.sub(r"^\w+ should", "must", problem["msg"].removeprefix("Value error, "))
    rule = re.sub(r"'|, unable to .*| after validation", "", rule)
    subject = f"Each of {name}" if len(problem["loc"]) > 1 else name
    instead = "" if problem["type"] == "too_long" else f", not {str(given)[:SHOWN_CHARS]!r}"
    return OptionError(f"{subject} {rule}{instead}.", name)
