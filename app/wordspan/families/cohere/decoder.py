"""The step graph with its key-value caches, and the times that its attention gives to tokens."""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.base import Resources
from wordspan.families.cohere.spec import CACHE_BLOCK, CohereArch, CohereSpec, in_blocks
from wordspan.words.tokens import Token, log_probability

FLOOR = 1e-6
# Some frames draw attention whatever is being said. Discounting them in full would in turn favour
# the frames that nothing attends to.
DISCOUNT = 0.5


class Cache:
    """Every layer's keys and values in every lane, laid out as the step graph multiplies them."""

    def __init__(self, arch: CohereArch, lanes: int, length: int) -> None:
        outer, size = (arch.decoder_layers, lanes, arch.decoder_heads), arch.decoder_head_size
        self._row_shape = arch.decoder_layers, 2, arch.decoder_heads, size
        self._keys = np.zeros((*outer, size, length), np.float32)
        self._values = np.zeros((*outer, length, size), np.float32)
        self._mask = np.zeros((lanes, 1, 1, length), np.float32)

    def write(self, lane: int, start: int, rows: Floats) -> None:
        end = start + len(rows)
        keys, values = rows.reshape(len(rows), *self._row_shape).transpose(2, 1, 3, 0, 4)
        self._keys[:, lane, :, :, start:end] = keys.swapaxes(2, 3)
        self._values[:, lane, :, start:end] = values
        self._mask[lane, ..., start:end] = 1

    def make_room(self, position: int) -> None:
        """Grow by a block when full. A step reads all of a cache, so it starts small."""
        if position == self._mask.shape[-1]:
            self._keys, self._mask = _longer(self._keys, -1), _longer(self._mask, -1)
            self._values = _longer(self._values, -2)

    def inputs(self, name: str) -> dict[str, Floats]:
        inputs = {f"{name}_mask": self._mask}
        for index, (keys, values) in enumerate(zip(self._keys, self._values, strict=True)):
            inputs |= {f"{name}_keys_{index}": keys, f"{name}_values_{index}": values}
        return inputs


def _longer(array: Floats, axis: int) -> Floats:
    padding = [(0, 0)] * array.ndim
    padding[axis] = 0, CACHE_BLOCK
    return np.pad(array, padding)


class Decoder:
    """Steps through the positions, in a lane for each of the encoder's outputs.

    Given a bucket, it fills that bucket's fixed shapes, idle lanes included.
    """

    def __init__(
        self, resources: Resources[CohereSpec], encoded: Sequence[Floats], bucket: int | None
    ) -> None:
        assert resources.embedding is not None
        spec, self._embedding = resources.spec, resources.embedding
        self._session = resources.sessions["step"]
        free_lengths = in_blocks(max(map(len, encoded))), CACHE_BLOCK
        frames, positions = spec.cache_lengths(bucket) if bucket else free_lengths
        self._arch, self._lanes = spec.arch, spec.decode.lanes if bucket else len(encoded)
        self._cross = Cache(spec.arch, self._lanes, frames)
        self._self = Cache(spec.arch, self._lanes, positions)
        self._position = 0
        for lane, rows in enumerate(encoded):
            self._cross.write(lane, 0, rows)

    def step(self, ids: Sequence[int]) -> tuple[Floats, Floats]:
        """Feed each lane a token. Returns the logits, and the attention on each frame."""
        used = len(ids)
        inputs = {
            "embedding": np.pad(self._embedding[list(ids)], ((0, self._lanes - used), (0, 0))),
            "position": np.eye(1, self._arch.decoder_positions, self._position, np.float32),
        }
        caches = self._self.inputs("self") | self._cross.inputs("cross")
        outputs = self._session.run(inputs | caches)
        self._self.make_room(self._position)
        for lane in range(used):
            self._self.write(lane, self._position, outputs["rows"][lane, None])
        self._position += 1
        return outputs["logits"][:used], outputs["attention"][:used].mean(axis=(1, 2))


def timed_tokens(
    ids: Sequence[int], probabilities: Sequence[float], attention: Floats, frame_samples: int
) -> list[Token]:
    """Give each token one frame, somewhere inside its word, as a CTC spike is.

    `attention` is `[steps, frames]`. It may have a last step for the end token.
    """
    if len(probabilities) != len(ids):
        raise ValueError(f"there are {len(ids)} ids, but {len(probabilities)} probabilities")
    scores = np.log(attention + FLOOR) - DISCOUNT * np.log(attention.mean(axis=0) + FLOOR)
    starts = [frame * frame_samples for frame in monotonic_path(scores)[: len(ids)]]
    return [
        Token(token_id, start, start + frame_samples, log_probability(probability))
        for token_id, probability, start in zip(ids, probabilities, starts, strict=True)
    ]


def monotonic_path(scores: Floats) -> list[int]:
    """A column for each row, never before the last row's, with the highest total score."""
    totals = scores.astype(np.float64)
    for row in range(1, len(totals)):
        totals[row] += np.maximum.accumulate(totals[row - 1])
    path, latest = [], totals.shape[1] - 1
    for row_totals in totals[::-1]:
        latest = int(row_totals[: latest + 1].argmax())
        path.append(latest)
    return path[::-1]
