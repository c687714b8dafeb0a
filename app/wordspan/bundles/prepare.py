"""From a model's name to a bundle that is ready to load."""

import hashlib
import logging
from dataclasses import dataclass
from functools import cache as memoize
from pathlib import Path

from wordspan.bundles import cache
from wordspan.bundles.catalogue import look_up
from wordspan.bundles.manifest import Manifest
from wordspan.options import one_of

log = logging.getLogger(__name__)

# The code that decides what a built graph holds. A change to it makes a new cache entry.
GRAPH_SOURCES = ("graph/*.py", "families/conformer.py", "families/*/network.py")
# What a manifest says to people. A change to it makes none.
PROSE_KEYS = {"comment", "verified", "license", "download_mb"}


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    folder: Path

    @property
    def is_built(self) -> bool:
        return self.folder.is_dir()


def plan(model: str, runtime: str = "auto", precision: str | None = None) -> Bundle:
    """The bundle that these choices lead to, built or not. Uses no network."""
    manifest = look_up(model)
    one_of("runtime", runtime, ["auto", "onnx"])
    precision = one_of("precision", precision or manifest.onnx_precision, ["int8", "fp32"])
    manifest = manifest.for_target("onnx", precision)
    shape = manifest.model_dump_json(exclude=PROSE_KEYS)
    return Bundle(manifest, cache.entry(f"{manifest.name}-onnx-{precision}", shape, _code_hash()))


def prepare(bundle: Bundle) -> Bundle:
    """Download and build the bundle, unless it is in the cache."""
    if not bundle.is_built:
        from wordspan.bundles.build import build, fetch  # Slow to import, and rarely needed.

        manifest = bundle.manifest
        checkpoint = fetch(manifest)
        log.info("Building %s in %s", manifest.name, manifest.precision)
        cache.create_once(bundle.folder, lambda folder: build(manifest, checkpoint, folder))
    return bundle


@memoize
def _code_hash() -> str:
    package = Path(__file__).parents[1]
    paths = sorted(path for pattern in GRAPH_SOURCES for path in package.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
