"""A request's options, by name, and their OpenAPI schemas. One that is unknown is refused."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.formats.layout import Layout, parse_layout
from wordspan.options import Options, in_range, parse_options, true_or_false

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
        return in_range(name, self.one(name), least, most)

    def options(self, bundle: Bundle) -> Options:
        """Those of our own routes."""
        lists = {name: self.all(name) for name in ("keywords", "known_speaker_names")}
        names = (f.name for f in fields(Options) if f.name not in (*lists, "languages"))
        given: dict[str, Any] = {name: self.one(name) for name in names} | lists
        return parse_options(bundle.languages, **given)

    def layout(self) -> Layout:
        return parse_layout(*(self.one(field.name) for field in fields(Layout)))


def field_schemas(*dataclasses: type) -> Schemas:
    """By name. Handlers read their bodies themselves, so FastAPI can't find these."""
    schemas = (TypeAdapter(kind).json_schema()["properties"] for kind in dataclasses)
    return {name: schema for properties in schemas for name, schema in properties.items()}


def form_content(schemas: Schemas, *required: str) -> Schemas:
    form = {"type": "object", "required": ["file", *required]}
    return {"multipart/form-data": {"schema": form | {"properties": {"file": AUDIO} | schemas}}}
