"""`torch.randn(n)` from a CPU generator seeded with `n`, without PyTorch.

Cohere's frontend dithers with it, so a clip's features depend on nothing but the clip.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats

GROUP = 16  # PyTorch transforms this many values at once, and has another method for fewer.


def seeded_noise(count: int) -> Floats:
    # The legacy generator is the standard Mersenne Twister, and numpy keeps its stream fixed.
    draws = np.random.RandomState(count).randint(1 << 32, size=count + 2 * GROUP, dtype=np.uint32)
    return _in_groups(draws, count) if count >= GROUP else _in_pairs(draws, count)


def _in_groups(draws: NDArray[np.uint32], count: int) -> Floats:
    def normal(uniform: Floats) -> Floats:
        halves = uniform.reshape(-1, 2, GROUP // 2)
        return np.stack(_box_muller(halves[:, 0], halves[:, 1]), axis=1).ravel()

    uniform = (draws & 0xFFFFFF).astype(np.float32) / np.float32(1 << 24)
    noise, whole = np.empty(count, np.float32), count - count % GROUP
    noise[:whole] = normal(uniform[:whole])
    if whole < count:
        noise[-GROUP:] = normal(uniform[count : count + GROUP])
    return noise


def _in_pairs(draws: NDArray[np.uint32], count: int) -> Floats:
    high, low = draws[: 2 * GROUP].astype(np.uint64).reshape(-1, 2).T
    uniform = ((high << 32 | low) % (1 << 53)) / (1 << 53)
    pairs = np.stack(_box_muller(uniform[1::2], uniform[::2]), axis=1)
    return pairs.ravel()[:count].astype(np.float32)


def _box_muller(for_radius: NDArray[Any], for_angle: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    radius, angle = np.sqrt(-2 * np.log(1 - for_radius)), 2 * np.pi * for_angle
    return radius * np.cos(angle), radius * np.sin(angle)
