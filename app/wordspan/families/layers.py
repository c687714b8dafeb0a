"""The layers that every network here is made of."""

from wordspan.arrays import Floats
from wordspan.graph import Tensor, Weights

EPSILON = 1e-5
MASKED_SCORE = -1e4  # Finite, so a wholly padded row gives no NaN, and within float16's range.


def linear(x: Tensor, w: Weights, *, scale: float = 1.0, sensitive: bool = False) -> Tensor:
    """A dense layer or a pointwise convolution, with `scale` folded into its weights."""
    weight = as_matrix(w["weight"])
    bias = w.get("bias")
    scaled_bias = None if bias is None else bias * scale
    return x.graph.linear(x, weight * scale, scaled_bias, sensitive=sensitive)


def layer_norm(x: Tensor, w: Weights) -> Tensor:
    return x.graph.layer_norm(x, w["weight"], w["bias"], EPSILON)


def key_bias(mask: Tensor) -> Tensor:
    """What to add to attention scores so that padded keys get no weight."""
    return (mask + -1.0) * -MASKED_SCORE


def as_matrix(weight: Floats) -> Floats:
    """A row for each output."""
    return weight.reshape(len(weight), -1)
