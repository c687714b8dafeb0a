"""Opening a bundle's graphs in today's form, whichever release wrote them.

Only this module knows the earlier forms. Each is wrapped in a session that takes today's inputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.backends import PORTABLE
from wordspan.backends.base import Cache, GraphSpec, Session
from wordspan.bundles.manifest import Manifest
from wordspan.families.attention.spec import AttentionSpec

# What those releases built with. These stay, whatever today's graphs come to use.
STEP_FRAMES = 8
CACHE_BLOCK = 64


def open_session(
    manifest: Manifest, role: str, graph: GraphSpec, threads: int, cache: Cache
) -> Session:
    backend = manifest.backend_of(role)
    spec = manifest.spec
    if role == "step" and isinstance(spec, AttentionSpec) and backend is not PORTABLE:
        bucketed = replace(graph, buckets=spec.audio.buckets)
        return _FixedShapeStep(backend.open(bucketed, threads, cache), spec)
    session = backend.open(graph, threads, cache)
    if role == "step" and "frames" in session.inputs:
        return _EightFrameStep(session)
    return session


@dataclass
class _EightFrameStep:
    """A transducer's step that takes eight `frames`, where today's takes one `frame`."""

    session: Session
    buckets: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        others = [name for name in self.session.inputs if name != "frames"]
        self.inputs: Sequence[str] = ["frame", *others]

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        feed = dict(inputs)
        feed["frames"] = np.repeat(feed.pop("frame"), STEP_FRAMES, axis=0)
        outputs = self.session.run(feed)
        return outputs | {"logits": outputs["logits"][:1]}

    def placement(self) -> dict[str, float]:
        return self.session.placement()


@dataclass
class _FixedShapeStep:
    """An attention decoder's step with a function for each bucket, where today's takes any shape.

    A function has all lanes, and caches that hold its bucket's frames and token limit.
    """

    session: Session
    spec: AttentionSpec
    buckets: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.inputs = self.session.inputs

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        lanes = len(inputs["embedding"])
        frames = inputs["cross_mask"].shape[-1]
        positions = inputs["self_mask"].shape[-1]
        lengths = self._fitting_lengths(frames, positions)
        feed = {name: self._padded(name, array, lengths) for name, array in inputs.items()}
        outputs = self.session.run(feed)
        outputs["attention"] = outputs["attention"][..., :frames]
        return {name: array[:lanes] for name, array in outputs.items()}

    def placement(self) -> dict[str, float]:
        return self.session.placement()

    def _fitting_lengths(self, frames: int, positions: int) -> Mapping[str, int]:
        """Each cache's length, in the smallest function that holds both."""
        for bucket in self.session.buckets:
            bucket_frames = bucket // self.spec.subsampling
            bucket_positions = self.spec.prompt_tokens + self.spec.token_limit(bucket_frames)
            lengths = {"cross": _in_blocks(bucket_frames), "self": _in_blocks(bucket_positions)}
            if frames <= lengths["cross"] and positions <= lengths["self"]:
                return lengths
        raise ValueError(f"no bucket holds {frames} frames and {positions} positions")

    def _padded(self, name: str, array: Floats, lengths: Mapping[str, int]) -> Floats:
        """With zeros, which the masks then hide."""
        if name == "position":
            return array
        padding = [(0, 0)] * array.ndim
        padding[0] = 0, self.spec.decode.lanes - len(array)
        cache = name.partition("_")[0]
        if cache in lengths:
            axis = -2 if "_values_" in name else -1
            padding[axis] = 0, lengths[cache] - array.shape[axis]
        return np.pad(array, padding)


def _in_blocks(length: int) -> int:
    return length + -length % CACHE_BLOCK
