"""The bundles that a user's choice of model, runtime and precision can lead to."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache as memoize
from pathlib import Path
from typing import get_args

from wordspan import cache
from wordspan.bundles.describe import for_target
from wordspan.bundles.manifest import PRECISIONS, ComputeUnits, Manifest
from wordspan.bundles.source import Source, served_name
from wordspan.errors import OptionError
from wordspan.options import one_of
from wordspan.runtimes.machine import macos_version

# The code that decides what a built graph holds. A change to it makes a new cache entry.
GRAPH_SOURCES = (
    "graph/*.py",
    "families/*conformer.py",
    "families/*/network.py",
    "families/*/sizes.py",
    "bundles/build.py",
)
# What a manifest says only to people. A change to it makes none.
PROSE_KEYS = {"comment", "verified", "license", "download_mb"}
# From the fastest to the surest. What fails its self-check gives way to the next.
DEVICES = ("all", "cpuAndNeuralEngine", "cpuAndGPU", "cpuOnly")


@dataclass(frozen=True)
class Choice:
    """What the user asked for. `None` leaves it to the manifest."""

    model: str
    runtime: str = "auto"
    precision: str | None = None
    compute_units: str | None = None

    def __post_init__(self) -> None:
        one_of("runtime", self.runtime, ["auto", *PRECISIONS])
        if self.precision is not None:
            runtimes = PRECISIONS if self.runtime == "auto" else [self.runtime]
            one_of("precision", self.precision, [p for r in runtimes for p in PRECISIONS[r]])
        if self.compute_units is not None:
            one_of("compute_units", self.compute_units, get_args(ComputeUnits))


@dataclass(frozen=True)
class Bundle:
    name: str
    """What it is served as."""
    manifest: Manifest
    folder: Path
    compute_units: str | None = None
    """Overrides the manifest's."""
    fallbacks: tuple[str, ...] = ()
    """What was tried before this one, and how each failed."""

    @property
    def runtime(self) -> str:
        return self.manifest.target.backend

    @property
    def precision(self) -> str:
        return self.manifest.encoder.precision

    @property
    def device(self) -> str:
        return self.compute_units or self.manifest.encoder.compute_units

    def __str__(self) -> str:
        device = f" ({self.device})" if self.runtime == "coreml" else ""
        return f"{self.name} on {self.runtime}{device} in {self.precision}"


def candidates(source: Source, choice: Choice) -> list[Bundle]:
    """The bundle that was asked for, then those to fall back on. None need be built yet."""
    name, manifest = served_name(choice.model), source.manifest
    runtime = _runtime(source, choice)
    if source.bundle:
        first = Bundle(name, manifest, source.bundle, choice.compute_units)
        return _on_each_device(first) if runtime == "coreml" else [first]
    precision = choice.precision if choice.precision in PRECISIONS["onnx"] else None
    precisions = dict.fromkeys([precision or manifest.onnx_precision, "fp32"])
    on_onnx = [in_cache(source, name, "onnx", precision) for precision in precisions]
    if runtime == "onnx":
        return on_onnx
    first = replace(in_cache(source, name, "coreml", "fp16"), compute_units=choice.compute_units)
    return _on_each_device(first) + on_onnx


def in_cache(source: Source, name: str, runtime: str, precision: str) -> Bundle:
    """Keyed by everything that shapes it."""
    manifest = for_target(source.manifest, runtime, precision)
    shape = manifest.model_dump_json(exclude=PROSE_KEYS), source.fingerprint(), _code_hash()
    return Bundle(name, manifest, cache.entry(f"{manifest.name}-{runtime}-{precision}", *shape))


def _on_each_device(first: Bundle) -> list[Bundle]:
    surer = DEVICES[DEVICES.index(first.device) + 1 :]
    return [first, *(replace(first, compute_units=device) for device in surer)]


def _runtime(source: Source, choice: Choice) -> str:
    """The runtime that the choice names or implies, if this machine has it."""
    target, precision = source.manifest.target, source.manifest.encoder.precision
    has_coreml = macos_version() >= target.min_macos
    implied = [runtime for runtime, its in PRECISIONS.items() if choice.precision in its]
    default = target.backend if source.bundle or has_coreml else "onnx"
    runtime = choice.runtime if choice.runtime != "auto" else next(iter(implied), default)
    if source.bundle and (runtime, choice.precision or precision) != (target.backend, precision):
        raise OptionError(
            f"The bundle {choice.model} is built for {target.backend} in {precision} only.",
            "runtime" if choice.runtime == runtime != target.backend else "precision",
        )
    if runtime == "coreml" and not has_coreml:
        remedy = "Build the bundle with --target onnx" if source.bundle else "Use the onnx runtime"
        message = f"Core ML runs only on a Mac with macOS {target.min_macos} or later. {remedy}."
        raise OptionError(message, "runtime")
    if runtime == "onnx" and choice.compute_units:
        raise OptionError("Compute units apply to Core ML only, not to onnx.", "compute_units")
    return runtime


@memoize
def _code_hash() -> str:
    package = Path(__file__).parents[1]
    paths = sorted(path for pattern in GRAPH_SOURCES for path in package.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
