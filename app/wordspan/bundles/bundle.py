"""A bundle: a manifest, and the folder in which it is built or will be."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache as memoize
from pathlib import Path

from wordspan.backends.base import Backend
from wordspan.bundles import cache
from wordspan.bundles.checkpoint import for_target, read_vocabulary
from wordspan.bundles.manifest import Manifest
from wordspan.bundles.source import ModelSource
from wordspan.families.spec import ModelSpec

# The code that decides what a built graph holds. A change to it makes a new cache entry.
GRAPH_SOURCES = (
    "graph/*.py",
    "backends/*/__init__.py",
    "backends/*/emitter*.py",
    "families/*/__init__.py",
    "families/*conformer.py",
    "families/*/network.py",
    "families/*/spec.py",
    "bundles/build.py",
    "bundles/integrity.py",
)
# What a manifest says only to people. A change to it makes none.
PROSE_KEYS = {"comment", "verified", "license", "download_mb"}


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
    def spec(self) -> ModelSpec:
        return self.manifest.spec

    @property
    def languages(self) -> tuple[str, ...]:
        return self.spec.languages

    @property
    def runtime(self) -> str:
        return self.manifest.target.backend

    @property
    def precision(self) -> str:
        return self.manifest.encoder.precision

    @property
    def device(self) -> str:
        return self.compute_units or self.manifest.encoder.compute_units

    def read_vocabulary(self) -> list[str]:
        return read_vocabulary(self.folder / self.manifest.artifacts.host.tokenizer)

    def __str__(self) -> str:
        device = f" ({self.device})" if len(self.manifest.backend.devices) > 1 else ""
        return f"{self.name} on {self.runtime}{device} in {self.precision}"


def in_cache(source: ModelSource, name: str, backend: Backend, precision: str) -> Bundle:
    """Keyed by everything that shapes it."""
    manifest = for_target(source.manifest, backend, precision)
    shape = {key: value for key, value in manifest.fields().items() if key not in PROSE_KEYS}
    key = json.dumps(shape), source.fingerprint(), _code_hash()
    return Bundle(name, manifest, cache.entry(f"{manifest.name}-{backend.name}-{precision}", *key))


@memoize
def _code_hash() -> str:
    package = Path(__file__).parents[1]
    paths = sorted(path for pattern in GRAPH_SOURCES for path in package.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
