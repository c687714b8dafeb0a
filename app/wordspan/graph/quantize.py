"""Rounding weights to int8."""

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats

INT8_MAX = 127


def quantize_weight(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round `[outputs, inputs]` to int8 levels, with a scale for each output.

    An x86 processor without VNNI adds the products of neighbouring inputs in 16 bits, which
    saturate. Activations reach 255, so the scale also keeps the sum of each pair of levels within
    ±128. Every processor then computes the exact product.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    peaks = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1, initial=1e-12))
    scales = peaks / np.float32(INT8_MAX)
    return np.rint(weight / scales[:, None]).astype(np.int8), scales
