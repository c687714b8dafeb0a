"""Where things go in the cache. A key covers all that shapes its entry, and nothing else."""

import ast
import hashlib
import inspect
import json
from collections.abc import Iterable
from functools import cache as memoize
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from wordspan.backends.base import Backend
from wordspan.backends.machine import machine_key
from wordspan.bundles import cache, integrity
from wordspan.bundles.manifest import Manifest
from wordspan.families.spec import ModelSpec

PACKAGE = Path(__file__).parents[1]
SHARED_SOURCES = ("graph/*.py", "families/layers.py", "families/*conformer.py", "bundles/build.py")
FAMILY_SOURCES = ("network.py", "spec.py")
BACKEND_SOURCES = ("__init__.py", "emitter*.py", "names.py")
SHAPING_KEYS = ("name", "source", "revision", "arch", "audio", "decode", "artifacts")


def build_entry(manifest: Manifest, checkpoint_fingerprint: str) -> Path:
    fields = manifest.fields()
    for graph in fields["artifacts"]["graphs"].values():
        graph.pop("compute_units", None)
    shape = json.dumps([fields.get(key) for key in SHAPING_KEYS], sort_keys=True)
    tools = map(installed_version, manifest.backend.build_tools)
    label = f"{manifest.name}-{manifest.backend.name}-{manifest.encoder.precision}"
    code = map(_code_digest, sorted(sources(manifest)))
    return cache.entry(label, shape, checkpoint_fingerprint, *tools, *code)


def compiled_entry(label: str, bundle: Path, role: str, backend: Backend) -> Path:
    """What a runtime makes of one graph, on this machine."""
    runtime = installed_version(backend.distribution)
    return cache.entry(label, integrity.identity(bundle), role, machine_key(), runtime)


def sources(manifest: Manifest) -> set[Path]:
    """The code that decides what this model's graphs hold, on its backends."""
    family = manifest.model_family
    paths = _matching(PACKAGE, SHARED_SOURCES)
    # A family that uses a shared decoder inherits that decoder's spec.
    for spec in family.spec.__mro__:
        if issubclass(spec, ModelSpec):
            paths |= _matching(_folder_of(spec), FAMILY_SOURCES)
    for role in family.networks:
        backend = manifest.backend_of(role)
        paths |= _matching(_folder_of(type(backend)), BACKEND_SOURCES)
    return paths


def _folder_of(cls: type) -> Path:
    return Path(inspect.getfile(cls)).parent


def _matching(folder: Path, patterns: Iterable[str]) -> set[Path]:
    return {path for pattern in patterns for path in folder.glob(pattern)}


@memoize
def installed_version(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return ""


@memoize
def _code_digest(path: Path) -> str:
    """Without comments, docstrings or layout."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    lines = (line for line in ast.unparse(tree).splitlines() if line.strip() not in ("", "None"))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
