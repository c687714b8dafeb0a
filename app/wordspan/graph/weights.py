"""A checkpoint's tensors, read one at a time and addressed as a tree."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from wordspan.arrays import Floats
from wordspan.errors import ModelError


@dataclass(frozen=True)
class Weights:
    """`(weights / "layers" / 0)["bias"]` reads the tensor `layers.0.bias` as float32."""

    names: Collection[str]
    read: Callable[[str], Floats]
    prefix: str = ""

    def __truediv__(self, child: str | int) -> Weights:
        return replace(self, prefix=f"{self.prefix}{child}.")

    def __getitem__(self, name: str) -> Floats:
        tensor = self.get(name)
        if tensor is None:
            raise ModelError(f"The checkpoint has no tensor named {self.prefix}{name}.")
        return tensor

    def renamed(self, parts: Mapping[str, str]) -> Weights:
        """The same tensors, with each key of `parts` replaced by its value in their names."""
        originals = {}
        for original in self.names:
            name = original
            for old, new in parts.items():
                name = name.replace(old, new)
            originals[name] = original
        return Weights(originals, lambda name: self.read(originals[name]), self.prefix)

    def get(self, name: str) -> Floats | None:
        return self.read(self.prefix + name) if self.prefix + name in self.names else None
