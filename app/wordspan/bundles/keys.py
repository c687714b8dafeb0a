"""Where things go in the cache. A key covers all that shapes its entry, and nothing else."""

import ast
import hashlib
import inspect
import json
from collections.abc import Iterator
from functools import cache as memoize
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from wordspan.backends.base import Backend
from wordspan.backends.machine import machine_key
from wordspan.bundles import cache, integrity
from wordspan.bundles.manifest import Manifest

PACKAGE = Path(__file__).parents[1]
SHARED_SOURCES = ("graph/*.py", "families/*conformer.py", "families/spec.py", "bundles/build.py")
FAMILY_SOURCES, BACKEND_SOURCES = ("network.py", "spec.py"), ("__init__.py", "emitter*.py")
SHAPING_KEYS = ("name", "source", "revision", "arch", "audio", "decode", "artifacts")


def build_entry(manifest: Manifest, checkpoint_fingerprint: str) -> Path:
    fields = manifest.fields()
    for graph in fields["artifacts"]["graphs"].values():
        graph.pop("compute_units", None)
    shape = json.dumps([fields.get(key) for key in SHAPING_KEYS], sort_keys=True)
    tools = map(installed_version, manifest.backend.build_tools)
    label = f"{manifest.name}-{manifest.backend.name}-{manifest.encoder.precision}"
    code = map(_code_digest, sorted(set(sources(manifest))))
    return cache.entry(label, shape, checkpoint_fingerprint, *tools, *code)


def compiled_entry(label: str, bundle: Path, role: str, backend: Backend) -> Path:
    """What a runtime makes of one graph, on this machine."""
    runtime = installed_version(backend.distribution)
    return cache.entry(label, integrity.identity(bundle), role, machine_key(), runtime)


def sources(manifest: Manifest) -> Iterator[Path]:
    """The code that decides what this model's graphs hold, on its backends."""
    family = Path(inspect.getfile(manifest.model_family.spec)).parent
    patterns = [(PACKAGE, SHARED_SOURCES), (family, FAMILY_SOURCES)] + [
        (Path(inspect.getfile(type(manifest.backend_of(role)))).parent, BACKEND_SOURCES)
        for role in manifest.model_family.networks
    ]
    return (path for folder, globs in patterns for glob in globs for path in folder.glob(glob))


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
