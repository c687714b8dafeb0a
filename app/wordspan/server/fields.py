"""A request's options, from its form and its query. One that is unknown is refused."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from wordspan.errors import OptionError
from wordspan.option_set import OptionSet, is_repeatable

Kind = TypeVar("Kind", bound=OptionSet)
Schemas = Mapping[str, Mapping[str, Any]]
"""By name. Handlers read their bodies themselves, so FastAPI can't find these."""

AUDIO = {"type": "string", "format": "binary", "description": "Any audio or video file."}
REFERENCES_SCHEMA = {"type": "array", "items": AUDIO, "description": "Each a file or a data URL."}


class Fields:
    """`keywords[]` and `keywords` are one name, and an empty value counts as none."""

    def __init__(self, pairs: Iterable[tuple[str, str]], known: Collection[str]) -> None:
        self._values = defaultdict[str, list[str]](list)
        for given, value in pairs:
            name = given.removesuffix("[]")
            if name not in known:
                message = f"Unknown option {name[:100]!r}. There are: {', '.join(known)}."
                raise OptionError(message, name[:100])
            if value:
                self._values[name].append(value)

    def parse(self, kind: type[Kind]) -> Kind:
        return kind.parse(self.given(kind))

    def given(self, kind: type[OptionSet]) -> dict[str, Any]:
        """The values that there are for its fields, not yet checked."""
        return {
            name: self._values[name] if is_repeatable(field) else self._one(name)
            for name, field in kind.fields().items()
            if name in self._values
        }

    def _one(self, name: str) -> str:
        value, *others = set(self._values[name])
        if others:
            raise OptionError(f"{name} is given twice, with different values.", name)
        return value


def in_query(schemas: Schemas) -> list[dict[str, Any]]:
    return [{"name": name, "in": "query", "schema": schema} for name, schema in schemas.items()]


def form_content(schemas: Schemas, *required: str, audio: str = "file") -> dict[str, Any]:
    form = {"type": "object", "required": [audio, *required]}
    return {"multipart/form-data": {"schema": form | {"properties": {audio: AUDIO, **schemas}}}}
