"""The op interface. A network is a function that calls these ops; an emitter records them.

Sequences are `[time, channels]`, with no batch axis. Weights are float32 arrays in PyTorch's
layout. The same network builds at a fixed length, where every size is an `int`, and at a free
length, where sizes along time are known only when the graph runs.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

from wordspan.arrays import Floats
from wordspan.errors import ModelError


class FreeSize(Protocol):
    """A size that is known only when the graph runs."""

    def __add__(self, other: Size) -> FreeSize: ...
    def __radd__(self, other: int) -> FreeSize: ...
    def __sub__(self, other: Size) -> FreeSize: ...
    def __rsub__(self, other: int) -> FreeSize: ...
    def __mul__(self, other: Size) -> FreeSize: ...
    def __rmul__(self, other: int) -> FreeSize: ...
    def __floordiv__(self, other: int) -> FreeSize: ...


Size: TypeAlias = int | FreeSize
Dimension: TypeAlias = int | str | None
"""Of an input: fixed, or free and named. `None` is the free length of time."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A float value in a graph. Arithmetic broadcasts as in numpy."""

    graph: Graph
    handle: Any  # The emitter's own name for the value.

    def __add__(self, other: Operand) -> Tensor:
        return self.graph.add(self, other)

    def __mul__(self, other: Operand) -> Tensor:
        return self.graph.mul(self, other)

    def __matmul__(self, other: Tensor | Floats) -> Tensor:
        return self.graph.matmul(self, other)


Operand: TypeAlias = Tensor | Floats | float


class Graph(Protocol):
    """What an emitter provides."""

    def input(self, name: str, shape: Sequence[Dimension]) -> Tensor:
        """Declare an input. Free dimensions of the same name are equal."""

    def output(self, name: str, x: Tensor) -> None: ...

    def allow_packing(self) -> bool:
        """Say that the inputs may hold several windows, end to end. False where they never do.

        All that mixes rows must then go through `separately`.
        """

    def separately(
        self, function: Callable[..., Tensor], xs: Sequence[Tensor], step: int
    ) -> Tensor:
        """`function(*xs)` on each window's rows alone. A row stands for `step` of the input's."""

    def constant(self, array: Floats) -> Tensor: ...

    def size(self, x: Tensor, axis: int) -> Size: ...

    def at_most(self, size: Size, limit: int) -> Size: ...

    def add(self, x: Tensor, y: Operand) -> Tensor: ...

    def mul(self, x: Tensor, y: Operand) -> Tensor: ...

    def matmul(self, x: Tensor, y: Tensor | Floats) -> Tensor: ...

    def matmul_columns(self, x: Tensor, table: Floats, start: Size, stop: Size) -> Tensor:
        """`x @ table[..., start:stop]`."""

    def linear(
        self, x: Tensor, weight: Floats, bias: Floats | None = None, *, sensitive: bool = False
    ) -> Tensor:
        """`x @ weight.T + bias` for `[rows, channels]`. A sensitive layer is never quantised."""

    def depthwise_conv(self, x: Tensor, weight: Floats, bias: Floats, stride: int = 1) -> Tensor:
        """Filter each channel along time by its row of `weight`, with centred zero padding."""

    def conv2d(self, x: Tensor, weight: Floats, bias: Floats, stride: int, groups: int) -> Tensor:
        """Filter `[1, channels, height, width]`, with centred zero padding."""

    def layer_norm(self, x: Tensor, weight: Floats, bias: Floats, epsilon: float) -> Tensor:
        """Normalise the last axis, as `softmax` and `log_softmax` do."""

    def softmax(self, x: Tensor) -> Tensor: ...

    def log_softmax(self, x: Tensor) -> Tensor: ...

    def sigmoid(self, x: Tensor) -> Tensor: ...

    def tanh(self, x: Tensor) -> Tensor: ...

    def relu(self, x: Tensor) -> Tensor: ...

    def silu(self, x: Tensor) -> Tensor: ...

    def gelu(self, x: Tensor) -> Tensor: ...

    def reshape(self, x: Tensor, shape: Sequence[Size]) -> Tensor: ...

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor: ...

    def slice(self, x: Tensor, axis: int, start: Size, stop: Size, step: int = 1) -> Tensor: ...

    def concat(self, xs: Sequence[Tensor], axis: int) -> Tensor: ...

    def pad_rows(self, x: Tensor, count: Size) -> Tensor:
        """Append `count` rows of zeros to `[rows, channels]`."""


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
