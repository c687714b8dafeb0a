"""What a model family provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.spec import Audio, ModelSpec
from wordspan.graph.ops import Graph
from wordspan.graph.weights import Weights
from wordspan.options import Options
from wordspan.runtimes import Session
from wordspan.words.tokens import Token

Frontend = Callable[[Floats, Audio], Floats]
"""Samples to `[mel frames, features]`."""


class Network(Protocol):
    def __call__(self, g: Graph, spec: ModelSpec, weights: Weights, mel_frames: int | None) -> None:
        """Write one graph, for a fixed count of mel frames or, given `None`, for any."""


@dataclass(frozen=True, eq=False)
class Decoded:
    """What a driver made of one window."""

    tokens: Sequence[Token]
    log_probs: Floats | None = None
    """`[frames, classes]`, for the classes that were asked for."""


@dataclass(frozen=True)
class Parts:
    """A loaded bundle, as a driver sees it."""

    spec: ModelSpec
    frontend: Frontend
    sessions: Mapping[str, Session]
    """By role."""


class Driver(Protocol):
    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]: ...


@dataclass(frozen=True)
class Family:
    """A manifest picks its networks by `model_type`, and its frontend and driver by name."""

    model_type: str
    networks: Mapping[str, Network]
    frontends: Mapping[str, Frontend]
    drivers: Mapping[str, Callable[[Parts], Driver]]


def encode(session: Session, features: Floats, multiple: int = 1) -> dict[str, Floats]:
    """Run an encoder on features, padded to its smallest bucket or else to a `multiple` of rows."""
    frames = len(features)
    length = next((b for b in session.buckets if b >= frames), frames + -frames % multiple)
    mask = (np.arange(length) < frames).astype(np.float32)[:, None]
    return session.run({"features": np.pad(features, ((0, length - frames), (0, 0))), "mask": mask})
