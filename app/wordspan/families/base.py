"""What a model family provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from wordspan.arrays import Floats
from wordspan.errors import WordspanError
from wordspan.families.spec import Audio, ModelSpec
from wordspan.graph.ops import Graph
from wordspan.graph.weights import Weights
from wordspan.options import Options
from wordspan.runtimes import Session
from wordspan.words.tokens import Token

# In mel frames: 5, 15 and 31 s. Core ML compiles each on its own, so they are few.
BUCKETS = (512, 1536, 3072)

Frontend = Callable[[Floats, Audio], Floats]
"""Samples to `[mel frames, features]`."""


class Network(Protocol):
    def __call__(self, g: Graph, spec: ModelSpec, weights: Weights, mel_frames: int | None) -> None:
        """Write one graph, for a fixed count of mel frames or, given `None`, for any."""


@dataclass(frozen=True)
class Configs:
    """What a checkpoint says about itself."""

    model: Mapping[str, Any]
    frontend: Mapping[str, Any]
    vocabulary: Sequence[str]

    @property
    def stft(self) -> dict[str, Any]:
        """The keys of `audio` that every frontend has."""
        sizes = {key: self.frontend[key] for key in ("n_fft", "win_length", "hop_length")}
        rate = self.frontend["sampling_rate"]
        return {"kind": "log_mel", "sample_rate": rate, "buckets": list(BUCKETS)} | sizes

    @property
    def encoder_sizes(self) -> dict[str, Any]:
        """The keys of `arch` that every family has."""
        encoder = self.model["encoder_config"]
        return {
            "model_type": self.model["model_type"],
            "enc_hidden": encoder["hidden_size"],
            "enc_layers": encoder["num_hidden_layers"],
            "enc_heads": encoder["num_attention_heads"],
        }


@dataclass(frozen=True, eq=False)
class Decoded:
    """What a driver made of one window."""

    tokens: Sequence[Token]
    log_probs: Floats | None = None
    """`[frames, classes]`, for the classes that were asked for."""
    warnings: tuple[str, ...] = ()
    """What may be missing from this window. Each is read after "From 12.0 to 41.5 s, "."""


@dataclass(frozen=True)
class Parts:
    """A loaded bundle, as a driver sees it."""

    spec: ModelSpec
    frontend: Frontend
    sessions: Mapping[str, Session]
    """By role."""
    vocabulary: Sequence[str] = ()
    embedding: Floats | None = None


class Driver(Protocol):
    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]: ...


@dataclass(frozen=True)
class Family:
    """A manifest picks its networks by `model_type`, and its frontend and driver by name."""

    model_type: str
    describe: Callable[[Configs], dict[str, Any]]
    """The keys of a `ModelSpec`, for a checkpoint that has no manifest."""
    check: Callable[[ModelSpec], None]
    """Refuses what this family can't honour."""
    networks: Mapping[str, Network]
    """By role."""
    frontends: Mapping[str, Frontend]
    drivers: Mapping[str, Callable[[Parts], Driver]]
    embedding: str | None = None
    """The tensor in which the host looks tokens up, if there is one."""
    bucketed: tuple[str, ...] = ("encoder",)
    """The roles whose shapes depend on the window's length."""
    frontend_file: str = "processor_config.json"


def bucket_for(session: Session, mel_frames: int) -> int | None:
    """The smallest that holds them. `None` where the graph takes any length."""
    return next((bucket for bucket in session.buckets if bucket >= mel_frames), None)


def encode(session: Session, features: Floats, frames: int, multiple: int = 1) -> Floats:
    """An encoder's first `frames`, from features padded to a bucket or else to a `multiple`."""
    real = len(features)
    length = bucket_for(session, real) or real + -real % multiple
    padded = np.pad(features, ((0, length - real), (0, 0)))
    mask = (np.arange(length) < real).astype(np.float32)[:, None]
    (output,) = session.run({"features": padded, "mask": mask}).values()
    return finite(output[:frames])


def finite(output: Floats) -> Floats:
    """An overflow would otherwise pass for silence."""
    if not np.isfinite(output).all():
        raise WordspanError("The model's output is not finite. Try another runtime or precision.")
    return output
