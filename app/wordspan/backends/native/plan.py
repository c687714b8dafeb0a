"""A pass: the kernels' calls for inputs of certain shapes, and a place for all that they make."""

from bisect import insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from wordspan.backends.native.emitter_format import ALIGNMENT_BYTES
from wordspan.backends.native.views import Buffer, View

Array = NDArray[Any]
Field = View | int | None

# As pass.c has them.
KERNELS = "attention", "convolution", "elementwise", "linear", "pack", "transform"
NUMBER = -1


class Kernels(Protocol):
    block_bytes: int

    def run(self, words: NDArray[np.int64], regions: Sequence[Array], threads: int) -> None: ...


@dataclass(frozen=True, eq=False)
class Pass:
    """Its regions are the given buffers, those of the outputs, and one for all the rest."""

    words: NDArray[np.int64]
    own_bytes: Sequence[int]
    """The sizes of the regions that are not given."""
    outputs: Mapping[str, tuple[int, View]]
    """Each with its region."""

    def run(self, kernels: Kernels, given: Sequence[Array], threads: int) -> dict[str, Array]:
        regions = [*given, *map(_aligned, self.own_bytes)]
        kernels.run(self.words, regions, threads)
        return {name: _array(view, regions[at]) for name, (at, view) in self.outputs.items()}


class Plan:
    """Takes the calls, in order."""

    def __init__(self, block_bytes: int) -> None:
        self.block_bytes = block_bytes
        self._calls: list[tuple[int, Sequence[Field]]] = []

    def call(self, kernel: str, *fields: Field) -> None:
        """`fields` are those of the kernel's job, in order."""
        self._calls.append((KERNELS.index(kernel), fields))

    def finish(self, given: Sequence[Buffer], outputs: Mapping[str, View]) -> Pass:
        whole = list(dict.fromkeys([*given, *(view.buffer for view in outputs.values())]))
        places = {buffer: (region, 0) for region, buffer in enumerate(whole)}
        offsets = self._offsets(set(whole))
        places |= {buffer: (len(whole), offset) for buffer, offset in offsets.items()}
        scratch_bytes = max((at + buffer.size_bytes for buffer, at in offsets.items()), default=0)
        return Pass(
            np.fromiter(self._words(places), np.int64),
            [*(buffer.size_bytes for buffer in whole[len(given) :]), scratch_bytes],
            {name: (places[view.buffer][0], view) for name, view in outputs.items()},
        )

    def _offsets(self, placed: set[Buffer]) -> dict[Buffer, int]:
        """Each other buffer takes the first gap that fits it, from its first call to its last."""
        used = [[f.buffer for f in fields if isinstance(f, View)] for _, fields in self._calls]
        last_calls = {buffer: index for index, buffers in enumerate(used) for buffer in buffers}
        offsets, taken = dict[Buffer, int](), list[tuple[int, int]]()
        ending = defaultdict[int, list[tuple[int, int]]](list)
        for index, buffers in enumerate(used):
            for buffer in buffers:
                if buffer not in offsets and buffer not in placed:
                    insort(taken, span := _first_gap(taken, buffer.size_bytes))
                    offsets[buffer] = span[0]
                    ending[last_calls[buffer]].append(span)
            for span in ending.pop(index, ()):
                taken.remove(span)
        return offsets

    def _words(self, places: Mapping[Buffer, tuple[int, int]]) -> list[int]:
        words = [len(self._calls)]
        for kernel, fields in self._calls:
            words += kernel, len(fields)
            for field in fields:
                if isinstance(field, View):
                    region, start = places[field.buffer]
                    words += region, start + field.offset, len(field.shape)
                    words += field.shape + field.strides
                else:
                    words += NUMBER, field or 0
        return words


def _first_gap(taken: Sequence[tuple[int, int]], size_bytes: int) -> tuple[int, int]:
    start, size_bytes = 0, size_bytes + -size_bytes % ALIGNMENT_BYTES
    for other_start, other_end in taken:
        if start + size_bytes <= other_start:
            break
        start = other_end
    return start, start + size_bytes


def _aligned(size_bytes: int) -> NDArray[np.uint8]:
    room = np.empty(size_bytes + ALIGNMENT_BYTES, np.uint8)
    return room[-room.ctypes.data % ALIGNMENT_BYTES :][:size_bytes]


def _array(view: View, region: Array) -> Array:
    return np.ndarray(view.shape, np.float32, region, view.offset, view.strides)
