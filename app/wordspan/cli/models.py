"""`wordspan models`, `pull`, `build` and `prune`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wordspan.backends import BACKENDS
from wordspan.backends.base import TunedBackend
from wordspan.bundles import cache, pruning, speaker_models
from wordspan.bundles.bundle import in_cache
from wordspan.bundles.checkpoint import for_target
from wordspan.bundles.manifest import Manifest
from wordspan.bundles.source import ModelSource, catalogue, locate
from wordspan.bundles.speaker_models import repositories
from wordspan.cli.common import printable, refuse_flags
from wordspan.cli.model_flags import (
    ComputeUnits,
    ModelName,
    Precision,
    Runtime,
    SpeakerModel,
    load_options,
)
from wordspan.errors import OptionError, WordspanError, one_of
from wordspan.inference import voices
from wordspan.loading.candidates import AUTO, LoadOptions, check_precision
from wordspan.loading.prepare import build_portable, prepare
from wordspan.options import DEFAULT_MODEL
from wordspan.settings import read_settings

TARGETS = [name for name, backend in BACKENDS.items() if not isinstance(backend, TunedBackend)]


def models() -> None:
    """List the known models."""
    for name, manifest in catalogue().items():
        cached = _cached_builds(manifest)
        facts = {
            "languages": " ".join(manifest.spec.languages),
            "download": f"{manifest.download_mb} MB from {manifest.source}",
            "licence": manifest.license,
            "cached": f"yes ({', '.join(cached)})" if cached else "no",
            "verified": manifest.verified,
        }
        _print_entry(f"{name} (default)" if name == DEFAULT_MODEL else name, facts)
    for role, file in speaker_models.pinned().items():
        facts = {
            "download": f"{file.size_bytes / 1e6:.0f} MB from {file.source}",
            "licence": file.license,
            "cached": "yes" if speaker_models.is_cached(file) else "no",
            "verified": file.verified,
        }
        _print_entry(f"{speaker_models.NAME} ({role})", facts)


def _cached_builds(manifest: Manifest) -> list[str]:
    builds = []
    for backend in BACKENDS.values():
        for precision in backend.precisions:
            bundle = in_cache(ModelSource(manifest), manifest.name, backend, precision)
            if bundle.folder.is_dir():
                builds.append(f"{backend.name} {precision}")
    return builds


def _print_entry(title: str, facts: Mapping[str, object]) -> None:
    print(title)
    for label, fact in facts.items():
        print(f"  {label:10} {fact}")


def pull(
    model: ModelName = DEFAULT_MODEL,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    speaker_model: SpeakerModel = None,
) -> None:
    """Download, build and check a model, or `speakers`, so that later starts need no network."""
    if model != speaker_models.NAME:
        refuse_flags(f"to {model}", speaker_model=speaker_model)
        options = load_options(model, runtime, precision, compute_units)
        bundle = prepare(options, in_full=True)
        if isinstance(bundle.manifest.backend, TunedBackend) and options.runtime == AUTO:
            build_portable(options)  # The cache may be taken to a machine with another processor.
        print(bundle.folder)
        return
    refuse_flags(f"to {model}", runtime=runtime, precision=precision, compute_units=compute_units)
    folder = speaker_models.check_folder(read_settings(speaker_model=speaker_model).speaker_model)
    files = speaker_models.fetch(folder)
    voices.load(files)
    print(files.segmentation, files.embedding, sep="\n")


def build(
    model: ModelName,
    target: Annotated[str, typer.Option(help=f"{' or '.join(TARGETS)}. Each builds anywhere.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    precision: Precision = None,
) -> None:
    """Write a portable bundle, which `--model` serves."""
    from wordspan.bundles.build import build as write_bundle  # Slow to import.

    backend = BACKENDS[one_of("--target", target, TARGETS)]
    wanted = LoadOptions(model, target, precision)
    out = out.resolve()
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
        cache.write_folder(out, partial(write_bundle, manifest, checkpoint))
    except OSError as error:
        raise WordspanError(f"Can't write {out}: {error.strerror or error}.") from error
    print(out)


def prune() -> None:
    """Remove outdated builds, compiled models and interrupted downloads that nothing uses."""
    freed_bytes = 0
    for removed in pruning.prune(repositories()):
        print(f"Removed {printable(str(removed.path))} ({removed.size_bytes / 1e6:,.1f} MB)")
        freed_bytes += removed.size_bytes
    print(f"Freed {freed_bytes / 1e6:,.1f} MB.")
