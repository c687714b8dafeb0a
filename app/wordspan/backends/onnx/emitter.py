"""The ONNX emitter, in float32."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from wordspan.arrays import Floats
from wordspan.backends.onnx.names import LENGTHS, PACKING_DOMAIN
from wordspan.graph import Dimension, Graph, Operand, Size, Tensor

OPSETS = {"": 21, "com.microsoft": 1}
IR_VERSION = 10
INLINE_BYTES = 1024  # Shape inference reads small constants, so those stay in the graph's file.
ALIGNMENT_BYTES = 65536  # ONNX Runtime maps a weight that starts on a page, and copies any other.


class Constants:
    """A graph's initializers. Equal arrays are stored once, which keeps tied weights tied."""

    def __init__(self, file: BinaryIO, file_name: str) -> None:
        self._file, self._file_name = file, file_name
        self.tensors: dict[str, TensorProto] = {}

    def add(self, array: NDArray[Any]) -> str:
        data = array.tobytes()
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode())
        digest.update(data)
        name = f"const_{digest.hexdigest()[:24]}"
        if name not in self.tensors:
            self.tensors[name] = (
                numpy_helper.from_array(array, name)
                if len(data) <= INLINE_BYTES
                else self._write(name, array, data)
            )
        return name

    def _write(self, name: str, array: NDArray[Any], data: bytes) -> TensorProto:
        if len(data) >= ALIGNMENT_BYTES:
            self._file.write(bytes(-self._file.tell() % ALIGNMENT_BYTES))
        tensor = TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": self._file_name, "offset": self._file.tell(), "length": len(data)}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._file.write(data)
        return tensor


@dataclass(frozen=True)
class _FreeSize:
    """An int64 tensor of one element."""

    graph: OnnxGraph
    name: str

    def _apply(self, op: str, other: Size, reverse: bool = False) -> _FreeSize:
        pair: list[Size] = [other, self] if reverse else [self, other]
        operands = [self.graph.sizes([size]) for size in pair]
        return _FreeSize(self.graph, self.graph.node(op, *operands).handle)

    __add__ = __radd__ = partialmethod(_apply, "Add")
    __mul__ = __rmul__ = partialmethod(_apply, "Mul")
    __sub__, __rsub__ = partialmethod(_apply, "Sub"), partialmethod(_apply, "Sub", reverse=True)
    __floordiv__ = partialmethod(_apply, "Div")


class OnnxGraph:
    """Records the ops of `Graph` as ONNX nodes."""

    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._used: dict[str, TensorProto] = {}  # The constants of the graph, or of a loop's body.
        self._numbers, self._scope, self._packs = count(), "", False
        self._edges_by_step: dict[int, Tensor] = {}

    @classmethod
    def emit(cls, network: Callable[[Graph], None], path: Path, weights_path: Path) -> None:
        """Write `network` to `path`. Its weights stream to a file beside it as they come."""
        with weights_path.open("wb") as weights:
            graph = cls(Constants(weights, weights_path.name))
            network(graph)
        onnx.save(graph._to_model(path.stem), path)

    def _to_model(self, name: str) -> onnx.ModelProto:
        constants = list(self._used.values())
        return helper.make_model(
            helper.make_graph(self._nodes, name, self._inputs, self._outputs, constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="wordspan",
            domain=PACKING_DOMAIN * self._packs,
        )

    def node(self, op: str, *inputs: Tensor | NDArray[Any] | float | str, **attrs: Any) -> Tensor:
        name = f"{op}_{next(self._numbers)}"
        names = [self._name(value) for value in inputs]
        self._nodes.append(helper.make_node(op, names, [name], name, **attrs))
        return Tensor(self, name)

    def _name(self, value: Tensor | NDArray[Any] | float | str) -> str:
        if isinstance(value, Tensor):
            return str(value.handle)
        if isinstance(value, str):
            return value
        is_array = isinstance(value, np.ndarray)
        stored = self._constants.add(np.asarray(value, None if is_array else np.float32))
        # ONNX Runtime rearranges a weight for its fast kernels only in the graph that declares it.
        self._used[name := self._scope + stored] = tensor = TensorProto()
        tensor.CopyFrom(self._constants.tensors[stored])
        tensor.name = name
        return name

    def sizes(self, sizes: Sequence[Size]) -> str:
        """The name of an int64 vector that holds `sizes`."""
        if all(isinstance(size, int) for size in sizes):
            return self._name(np.array(sizes, np.int64))
        parts = [s.name if isinstance(s, _FreeSize) else self.sizes([s]) for s in sizes]
        return parts[0] if len(parts) == 1 else self._name(self.node("Concat", *parts, axis=0))

    def input(self, name: str, shape: Sequence[Dimension]) -> Tensor:
        dims = ["time" if size is None else size for size in shape]
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, dims))
        return Tensor(self, name)

    def output(self, name: str, x: Tensor) -> None:
        self._nodes.append(helper.make_node("Identity", [x.handle], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def allow_packing(self) -> bool:
        self._packs = True
        return True

    def separately(
        self, function: Callable[..., Tensor], xs: Sequence[Tensor], step: int
    ) -> Tensor:
        """As a loop, so that each window's arithmetic is exactly what it would be alone."""
        if not self._packs:
            return function(*xs)
        edges, number = self._edges(step), next(self._numbers)
        outer = self._nodes, self._used, self._scope
        self._nodes, self._used, self._scope = [], {}, f"loop_{number}_"
        body = self._loop_body(function, xs, edges)
        self._nodes, self._used, self._scope = outer
        nothing = self.node("SequenceEmpty")
        parts = self.node("Loop", self.node("Size", LENGTHS), "", nothing, body=body)
        return self.node("ConcatFromSequence", parts, axis=0)

    def _edges(self, step: int) -> Tensor:
        """The row at which each window starts, and the last one ends."""
        if not any(value.name == LENGTHS for value in self._inputs):
            self._inputs.append(
                helper.make_tensor_value_info(LENGTHS, TensorProto.INT64, ["windows"])
            )
        if step not in self._edges_by_step:
            rows = self.node("Div", self.node("Add", LENGTHS, np.array(step - 1)), np.array(step))
            ends = self.node("CumSum", rows, np.array(0))
            self._edges_by_step[step] = self.node("Concat", self.sizes([0]), ends, axis=0)
        return self._edges_by_step[step]

    def _loop_body(
        self, function: Callable[..., Tensor], xs: Sequence[Tensor], edges: Tensor
    ) -> onnx.GraphProto:
        index, goes_on, parts = (self._scope + name for name in ("index", "goes_on", "parts"))
        start, stop = (
            _FreeSize(
                self, self.node("Gather", edges, self.node("Add", index, np.array([i]))).handle
            )
            for i in (0, 1)
        )
        part = function(*(self.slice(x, 0, start, stop) for x in xs))
        results = self.node("Identity", goes_on), self.node("SequenceInsert", parts, part)

        def state(flag: str, sequence: str) -> list[onnx.ValueInfoProto]:
            return [
                helper.make_tensor_value_info(flag, TensorProto.BOOL, []),
                helper.make_tensor_sequence_value_info(sequence, TensorProto.FLOAT, None),
            ]

        inputs = [
            helper.make_tensor_value_info(index, TensorProto.INT64, []),
            *state(goes_on, parts),
        ]
        outputs = state(*(result.handle for result in results))
        return helper.make_graph(self._nodes, self._scope, inputs, outputs, [*self._used.values()])

    def constant(self, array: NDArray[Any]) -> Tensor:
        return Tensor(self, self._name(array))

    def size(self, x: Tensor, axis: int) -> Size:
        return _FreeSize(self, self.node("Shape", x, start=axis, end=axis + 1).handle)

    def at_most(self, size: Size, limit: int) -> Size:
        return _FreeSize(self, self.node("Min", self.sizes([size]), self.sizes([limit])).handle)

    def add(self, x: Tensor, y: Operand) -> Tensor:
        return self.node("Add", x, y)

    def mul(self, x: Tensor, y: Operand) -> Tensor:
        return self.node("Mul", x, y)

    def matmul(self, x: Tensor, y: Tensor | Floats) -> Tensor:
        return self.node("MatMul", x, y)

    def linear(
        self, x: Tensor, weight: Floats, bias: Floats | None = None, *, sensitive: bool = False
    ) -> Tensor:
        y = x @ weight.T
        return y if bias is None else y + bias

    def matmul_columns(self, x: Tensor, table: Floats, start: Size, stop: Size) -> Tensor:
        return x @ self.slice(self.constant(table), -1, start, stop)

    def depthwise_conv(self, x: Tensor, weight: Floats, bias: Floats, stride: int = 1) -> Tensor:
        # As an image of height one, because only two-dimensional convolutions have fast kernels.
        channels, width = weight.shape
        image = self.transpose(self.reshape(x, [1, 1, -1, channels]), [0, 3, 1, 2])
        filtered = self.node(
            "Conv",
            image,
            weight.reshape(channels, 1, 1, width),
            bias,
            group=channels,
            strides=[1, stride],
            pads=[0, width // 2, 0, width // 2],
        )
        return self.reshape(self.transpose(filtered, [0, 2, 3, 1]), [-1, channels])

    def conv2d(self, x: Tensor, weight: Floats, bias: Floats, stride: int, groups: int) -> Tensor:
        pads = [size // 2 for size in weight.shape[2:]] * 2
        return self.node("Conv", x, weight, bias, group=groups, strides=[stride] * 2, pads=pads)

    def layer_norm(self, x: Tensor, weight: Floats, bias: Floats, epsilon: float) -> Tensor:
        return self.node("LayerNormalization", x, weight, bias, axis=-1, epsilon=epsilon)

    def softmax(self, x: Tensor) -> Tensor:
        return self.node("Softmax", x, axis=-1)

    def log_softmax(self, x: Tensor) -> Tensor:
        return self.node("LogSoftmax", x, axis=-1)

    def sigmoid(self, x: Tensor) -> Tensor:
        return self.node("Sigmoid", x)

    def tanh(self, x: Tensor) -> Tensor:
        return self.node("Tanh", x)

    def relu(self, x: Tensor) -> Tensor:
        return self.node("Relu", x)

    def silu(self, x: Tensor) -> Tensor:
        return x * self.sigmoid(x)

    def gelu(self, x: Tensor) -> Tensor:
        return self.node("Gelu", x)

    def reshape(self, x: Tensor, shape: Sequence[Size]) -> Tensor:
        return self.node("Reshape", x, self.sizes(shape))

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.node("Transpose", x, perm=list(axes))

    def slice(self, x: Tensor, axis: int, start: Size, stop: Size, step: int = 1) -> Tensor:
        return self.node("Slice", x, *(self.sizes([size]) for size in (start, stop, axis, step)))

    def concat(self, xs: Sequence[Tensor], axis: int) -> Tensor:
        return self.node("Concat", *xs, axis=axis)

    def pad_rows(self, x: Tensor, count: Size) -> Tensor:
        return self.node("Pad", x, self.sizes([0, 0, count, 0]))
