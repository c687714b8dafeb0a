"""Arrays that have a shape and a place, and no values until a pass runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

FLOAT_BYTES = 4


@dataclass(eq=False, slots=True)
class Buffer:
    size_bytes: int


class View(NamedTuple):
    """Its offset and strides are in bytes, as numpy's are."""

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int = FLOAT_BYTES

    @property
    def is_dense(self) -> bool:
        dense = dense_strides(self.shape, self.itemsize)
        return all(
            n == 1 or a == b for n, a, b in zip(self.shape, self.strides, dense, strict=True)
        )

    def transposed(self, *axes: int) -> "View":
        pick = itemgetter(*axes)
        return self._with(pick(self.shape), pick(self.strides)) if axes[1:] else self

    def sliced(self, axis: int, start: int, stop: int, step: int = 1) -> "View":
        kept, shape, strides = (
            range(self.shape[axis])[start:stop:step],
            [*self.shape],
            [*self.strides],
        )
        shape[axis], strides[axis] = len(kept), step * strides[axis]
        return self._with(tuple(shape), tuple(strides), kept.start * self.strides[axis])

    def part(self, index: int) -> "View":
        """Along the first axis, which goes."""
        return self._with(self.shape[1:], self.strides[1:], index * self.strides[0])

    def broadcast(self, shape: tuple[int, ...]) -> "View":
        if shape == self.shape:
            return self
        new = len(shape) - len(self.shape)
        require(new >= 0 and all(n in (1, m) for n, m in zip(self.shape, shape[new:], strict=True)))
        strides = (stride * (n > 1) for n, stride in zip(self.shape, self.strides, strict=True))
        return self._with(shape, (*[0] * new, *strides))

    def reshaped(self, *sizes: int) -> "View | None":
        """`None` where that takes a copy. One size may be -1."""
        total = math.prod(self.shape)
        shape = tuple([total // -math.prod(sizes) if size < 0 else size for size in sizes])
        if shape == self.shape:
            return self
        require(math.prod(shape) == total > 0)
        axes = [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] > 1]
        strides, left, stride = [], 1, self.itemsize  # `left` is the unused part of the old axes.
        for size in reversed(shape):
            while left % size:
                length, own_stride = axes.pop()
                if left > 1 and own_stride != left * stride:
                    return None
                stride, left = own_stride // left, left * length
            strides.append(stride)
            stride, left = stride * size, left // size
        return self._with(shape, tuple(strides[::-1]))

    def _with(self, shape: tuple[int, ...], strides: tuple[int, ...], shift: int = 0) -> "View":
        return View(self.buffer, self.offset + shift, shape, strides, self.itemsize)


def dense_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    strides = [itemsize] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


def empty(shape: Sequence[int], itemsize: int = FLOAT_BYTES, spare_items: int = 0) -> View:
    buffer = Buffer((math.prod(shape) + spare_items) * itemsize)
    return View(buffer, 0, tuple(shape), dense_strides(shape, itemsize), itemsize)


def empty_like(x: View, shape: Sequence[int]) -> View:
    """With its axes in the order that those of `x` have in memory."""
    axes = sorted(range(len(shape)), key=lambda axis: -(x.strides[axis] or math.inf))
    return empty([shape[axis] for axis in axes]).transposed(*map(axes.index, range(len(shape))))


def require(shapes_agree: bool) -> None:
    """The kernels would read past an array's end."""
    if not shapes_agree:
        raise ValueError("An input's shape does not suit the graph.")
