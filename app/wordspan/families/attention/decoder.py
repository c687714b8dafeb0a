"""The step graph with its key-value caches."""

from collections.abc import Mapping, Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.attention.spec import AttentionArch, AttentionSpec
from wordspan.families.base import Resources

# Caches come in whole blocks. A longer neighbour then adds only whole vectors of zeros to a lane's
# sums, which leaves even their rounding as it was.
CACHE_BLOCK = 64


def in_blocks(length: int) -> int:
    return length + -length % CACHE_BLOCK


class Cache:
    """Every layer's keys and values in every lane, laid out as the step graph multiplies them."""

    def __init__(self, arch: AttentionArch, lanes: int, length: int) -> None:
        layers, heads, size = arch.decoder_layers, arch.decoder_heads, arch.decoder_head_size
        self._row_shape = layers, 2, heads, size
        self._keys = np.zeros((layers, lanes, heads, size, length), np.float32)
        self._values = np.zeros((layers, lanes, heads, length, size), np.float32)
        self._mask = np.zeros((lanes, 1, 1, length), np.float32)

    def write(self, lane: int, start: int, rows: Floats) -> None:
        end = start + len(rows)
        # Each comes out as `[layers, heads, rows, head size]`.
        keys, values = rows.reshape(len(rows), *self._row_shape).transpose(2, 1, 3, 0, 4)
        self._keys[:, lane, :, :, start:end] = keys.swapaxes(2, 3)
        self._values[:, lane, :, start:end] = values
        self._mask[lane, ..., start:end] = 1

    def make_room(self, position: int) -> None:
        """Grow by a block when full. A step reads all of a cache, so it starts small."""
        if position == self._mask.shape[-1]:
            self._keys = _longer(self._keys, axis=-1)
            self._values = _longer(self._values, axis=-2)
            self._mask = _longer(self._mask, axis=-1)

    def inputs(self, name: str) -> dict[str, Floats]:
        inputs = {f"{name}_mask": self._mask}
        for layer in range(len(self._keys)):
            inputs[f"{name}_keys_{layer}"] = self._keys[layer]
            inputs[f"{name}_values_{layer}"] = self._values[layer]
        return inputs


def _longer(array: Floats, axis: int) -> Floats:
    padding = [(0, 0)] * array.ndim
    padding[axis] = 0, CACHE_BLOCK
    return np.pad(array, padding)


class Decoder:
    """Steps through the positions, in a lane for each of the encoder's outputs."""

    def __init__(
        self, resources: Resources[AttentionSpec], encoded: Sequence[Floats] | Mapping[str, Floats]
    ) -> None:
        """`encoded` has each lane's rows; or by name, keys and values that are laid out already."""
        assert resources.embedding is not None
        self._embedding = resources.embedding
        self._session = resources.sessions["step"]
        self._arch = resources.spec.arch
        self._position = 0
        self._cross = _cross_inputs(self._arch, encoded)
        self._self = Cache(self._arch, len(self._cross["cross_mask"]), CACHE_BLOCK)

    def step(self, ids: Sequence[int]) -> tuple[Floats, Floats]:
        """Feed each lane a token. Returns the logits, and the attention on each frame."""
        inputs = {
            "embedding": self._embedding[list(ids)].astype(np.float32),
            "position": np.eye(1, self._arch.decoder_positions, self._position, np.float32),
        }
        caches = self._self.inputs("self") | self._cross
        outputs = self._session.run(inputs | caches)
        self._self.make_room(self._position)
        for lane, row in enumerate(outputs["rows"]):
            self._self.write(lane, self._position, row[None])
        self._position += 1
        return outputs["logits"], outputs["attention"].mean(axis=(1, 2))


def _cross_inputs(
    arch: AttentionArch, encoded: Sequence[Floats] | Mapping[str, Floats]
) -> dict[str, Floats]:
    if isinstance(encoded, Mapping):
        lanes, _, frames, _ = encoded["values_0"].shape
        inputs = {f"cross_{name}": np.ascontiguousarray(x) for name, x in encoded.items()}
        return inputs | {"cross_mask": np.ones((lanes, 1, 1, frames), np.float32)}
    cache = Cache(arch, len(encoded), in_blocks(max(map(len, encoded))))
    for lane, rows in enumerate(encoded):
        cache.write(lane, 0, rows)
    return cache.inputs("cross")
