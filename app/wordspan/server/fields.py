"""A request's options, by name, and their OpenAPI schemas. One that is unknown is refused."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.options import Options, parse_options, true_or_false

Schemas = dict[str, Any]
AUDIO = {"type": "string", "format": "binary", "description": "Any audio or video file."}


class Fields:
    """`keywords[]` and `keywords` are one name, and an empty value counts as none."""

    def __init__(self, pairs: Iterable[tuple[str, str]], known: Collection[str]) -> None:
        self._values: defaultdict[str, list[str]] = defaultdict(list)
        for given, value in pairs:
            if (name := given.removesuffix("[]")) not in known:
                message = f"Unknown option {name[:100]!r}. There are: {', '.join(known)}."
                raise OptionError(message, name[:100])
            if value:
                self._values[name].append(value)

    def all(self, name: str) -> list[str]:
        return self._values[name]

    def one(self, name: str) -> str | None:
        if len(set(self._values[name])) > 1:
            raise OptionError(f"{name} is given twice, with different values.", name)
        return next(iter(self._values[name]), None)

    def flag(self, name: str, *, default: bool) -> bool:
        return true_or_false(name, self.one(name), default=default)

    def number(self, name: str, least: float, most: float) -> float | None:
        if (text := self.one(name)) is None:
            return None
        with suppress(ValueError):
            if least <= float(text) <= most:
                return float(text)
        raise OptionError(f"{name} must be from {least:g} to {most:g}, not {text[:100]!r}.", name)

    def options(self, bundle: Bundle) -> Options:
        """Those of our own routes."""
        names = "language", "spans", "channels", "punctuation", "track"
        given = {name: self.one(name) for name in names}
        return parse_options(bundle.languages, keywords=self.all("keywords"), **given)


def field_schemas(*dataclasses: type) -> Schemas:
    """By name. Handlers read their bodies themselves, so FastAPI can't find these."""
    schemas = (TypeAdapter(kind).json_schema()["properties"] for kind in dataclasses)
    return {name: schema for properties in schemas for name, schema in properties.items()}


def form_content(fields: Schemas, *required: str) -> Schemas:
    form = {"type": "object", "required": ["file", *required]}
    return {"multipart/form-data": {"schema": form | {"properties": {"file": AUDIO} | fields}}}
