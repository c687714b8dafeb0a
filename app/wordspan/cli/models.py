"""`wordspan models`, `pull`, `build` and `prune`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wordspan.backends import BACKENDS
from wordspan.bundles import cache, pruning
from wordspan.bundles.bundle import in_cache
from wordspan.bundles.checkpoint import for_target
from wordspan.bundles.source import ModelSource, catalogue, locate, repositories
from wordspan.cli.common import ComputeUnits, ModelName, Precision, Runtime, load_options, printable
from wordspan.errors import OptionError, WordspanError
from wordspan.inference.candidates import LoadOptions, check_precision
from wordspan.inference.prepare import prepare
from wordspan.options import DEFAULT_MODEL, one_of


def models() -> None:
    """List the known models."""
    kinds = [(backend, each) for backend in BACKENDS.values() for each in backend.precisions]
    for name, manifest in catalogue().items():
        bundles = (in_cache(ModelSource(manifest), name, *kind) for kind in kinds)
        cached = [f"{b.runtime} {b.precision}" for b in bundles if b.folder.is_dir()]
        facts = {
            "languages": " ".join(manifest.spec.languages),
            "download": f"{manifest.download_mb} MB from {manifest.source}",
            "licence": manifest.license,
            "cached": f"yes ({', '.join(cached)})" if cached else "no",
            "verified": manifest.verified,
        }
        print(name + " (default)" * (name == DEFAULT_MODEL))
        for label, fact in facts.items():
            print(f"  {label:10} {fact}")


def pull(
    model: ModelName = DEFAULT_MODEL,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
) -> None:
    """Download, build and check a model, so that later starts need no network."""
    print(prepare(load_options(model, runtime, precision, compute_units), in_full=True).folder)


def build(
    model: ModelName,
    target: Annotated[str, typer.Option(help=f"{' or '.join(BACKENDS)}. Each builds anywhere.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    precision: Precision = None,
) -> None:
    """Write a portable bundle, which `--model` serves."""
    from wordspan.bundles.build import build as write_bundle  # Slow to import.

    backend = BACKENDS[one_of("--target", target, list(BACKENDS))]
    wanted, out = LoadOptions(model, target, precision), out.resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise OptionError(f"{out} is in the way; --out must be a new or empty folder.", "out")
    source = locate(model)
    if source.bundle:
        raise OptionError(f"{model} is a bundle already; build from a checkpoint.", "model")
    check_precision(source.manifest, backend, wanted.precision)
    precision = source.manifest.precision_on(backend, wanted.precision)
    manifest = for_target(source.manifest, backend, precision)
    checkpoint = source.fetch(model)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        cache.write_whole(out, partial(write_bundle, manifest, checkpoint))
    except OSError as error:
        raise WordspanError(f"Can't write {out}: {error.strerror or error}.") from error
    print(out)


def prune() -> None:
    """Remove outdated builds, compiled models and interrupted downloads that nothing uses."""
    freed_bytes = 0
    for removed in pruning.prune(repositories(), older_releases=True):
        print(f"Removed {printable(str(removed.path))} ({removed.size_bytes / 1e6:,.1f} MB)")
        freed_bytes += removed.size_bytes
    print(f"Freed {freed_bytes / 1e6:,.1f} MB.")
