"""Executes a saved `.mlpackage` with numpy, as strictly as float16 hardware could.

Every op's result is rounded to float16, and so are the steps inside LayerNorm, softmax and
log-sum-exp. Only matrix products and sums accumulate in float32. It checks a package's wiring,
weights and range; it says nothing of Apple's own kernels.
"""

from collections import Counter

import coremltools as ct
import numpy as np
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import types
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special


def half(x):
    """Rounded to float16, and held as float32 for speed. An overflow is an error."""
    with np.errstate(over="raise"):
        return np.asarray(x).astype(np.float16).astype(np.float32)


def layer_norm(x, axes, gamma, beta, epsilon):
    assert list(axes) == [-1]
    centred = half(x - half(x.mean(-1, keepdims=True)))
    variance = half(half(half(centred * centred).sum(-1, keepdims=True)) / x.shape[-1])
    return half(half(centred / half(np.sqrt(half(variance + epsilon)))) * gamma) + beta


def softmax(x, axis):
    powers = half(np.exp(half(x - x.max(axis, keepdims=True))))
    return powers / half(powers.sum(axis, keepdims=True))


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def conv(x, weight, bias, strides, groups, pad_type, pad, dilations):
    assert pad_type == "custom"
    assert set(dilations) == {1}
    kernel = weight.shape[2:]
    padded = np.pad(x[0], [(0, 0), *np.reshape(pad, (-1, 2))])
    patches = sliding_window_view(padded, kernel, range(1, padded.ndim))
    patches = patches[:, *(slice(None, None, stride) for stride in strides)]
    size = patches.shape[1 : 1 + len(kernel)]
    patches = patches.reshape(groups, -1, np.prod(size), np.prod(kernel)).swapaxes(2, 3)
    columns = patches.reshape(groups, -1, np.prod(size))
    filtered = weight.reshape(groups, len(weight) // groups, -1) @ columns
    return (filtered.reshape(len(weight), -1) + bias[:, None]).reshape(1, -1, *size)


def matmul(x, y, transpose_x, transpose_y):
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def pad(x, pad, mode, constant_val):
    assert mode == "constant"
    return np.pad(x, np.reshape(pad, (x.ndim, 2)), constant_values=constant_val)


OPS = {
    "abs": lambda x: np.abs(x),
    "add": lambda x, y: x + y,
    "cast": lambda x, dtype: x,
    "concat": lambda values, axis, interleave: np.concatenate(values, axis),
    "constexpr_blockwise_shift_scale": lambda data, scale: data * scale,
    "conv": conv,
    "identity": lambda x: x,
    "layer_norm": layer_norm,
    "linear": lambda x, weight, bias: x @ weight.T + bias,
    "matmul": matmul,
    "maximum": lambda x, y: np.maximum(x, y),
    "mul": lambda x, y: x * y,
    "pad": pad,
    "real_div": lambda x, y: x / y,
    "reduce_log_sum_exp": lambda x, axes, keep_dims: np.log(
        half(half(np.exp(x)).sum(tuple(axes), keepdims=bool(keep_dims)))
    ),
    "reduce_max": lambda x, axes, keep_dims: x.max(tuple(axes), keepdims=bool(keep_dims)),
    "relu": lambda x: np.maximum(x, 0),
    "reshape": lambda x, shape: x.reshape(shape),
    "sigmoid": sigmoid,
    "gelu": lambda x, mode: x * half(special.ndtr(x)),
    "silu": lambda x: x * half(sigmoid(x)),
    "slice_by_index": lambda x, begin, end, stride: x[tuple(map(slice, begin, end, stride))],
    "softmax": softmax,
    "sub": lambda x, y: x - y,
    "tanh": lambda x: np.tanh(x),
    "transpose": lambda x, perm: x.transpose(perm),
}
ONLY_MOVE = {"concat", "identity", "pad", "reshape", "slice_by_index", "transpose"}
# The Neural Engine's limits. Past these values, others report wrong results from it.
MAX_RANK, MAX_AXIS = 4, 16_384
MAX_VALUES = dict.fromkeys(["conv", "linear", "matmul"], 32_752) | {"slice_by_index": 4_094}


class Package:
    def __init__(self, path):
        data = f"{path}/Data/com.apple.CoreML"
        self.spec = ct.utils.load_spec(f"{data}/model.mlmodel")
        self.functions = load(
            self.spec, self.spec.specificationVersion, f"{data}/weights"
        ).functions
        self.peaks = Counter()
        """The largest magnitude that each type of op has given."""

    def past_limits(self):
        """Shapes in any function, and values in the runs so far, that the Neural Engine refuses."""
        ops = (op for function in self.functions.values() for op in function.operations)
        shapes = {var.shape for op in ops for var in op.outputs if types.is_tensor(var.sym_type)}
        shapes = [s for s in shapes if len(s) > MAX_RANK or max(s, default=0) > MAX_AXIS]
        return shapes + [pair for pair in self.peaks.items() if pair[1] > MAX_VALUES[pair[0]]]

    def run(self, name, inputs):
        function = self.functions[name]
        declared = {name: var.shape for name, var in function.inputs.items()}
        assert {name: array.shape for name, array in inputs.items()} == declared
        values = {function.inputs[name]: array for name, array in inputs.items()}
        ops = [op for op in function.operations if op.op_type != "const"]
        last_use = {var: op for op in ops for var in op.get_flattened_inputs()}
        for op in ops:
            args = {key: _argument(var, values) for key, var in op.inputs.items()}
            result, (var,) = OPS[op.op_type](**args), op.outputs
            assert result.shape == var.shape, op
            assert var.dtype == types.fp16 or var in function.outputs, f"not float16: {op}"
            values[var] = result if op.op_type in ONLY_MOVE else half(result)
            if op.op_type in MAX_VALUES:
                self.peaks |= {op.op_type: float(np.abs(result).max())}
            for used in set(op.get_flattened_inputs()) - set(function.outputs):
                if last_use[used] is op:
                    values.pop(used, None)
        return {var.name: values[var] for var in function.outputs}


def _argument(var, values):
    if isinstance(var, list | tuple):
        return [_argument(part, values) for part in var]
    if var in values:
        return values[var]
    is_half = isinstance(var.val, np.ndarray) and var.val.dtype == np.float16
    return var.val.astype(np.float32) if is_half else var.val
