"""`wordspan models`, `pull` and `build`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wordspan import cache
from wordspan.bundles.bundle import Choice, in_cache
from wordspan.bundles.catalogue import DEFAULT_MODEL, catalogue
from wordspan.bundles.describe import for_target
from wordspan.bundles.manifest import PRECISIONS
from wordspan.bundles.prepare import prepare
from wordspan.bundles.source import Source, locate
from wordspan.cli.common import ComputeUnits, ModelName, Precision, Runtime
from wordspan.errors import OptionError, WordspanError
from wordspan.settings import read_settings


class Target(StrEnum):
    onnx = "onnx"
    coreml = "coreml"


def models() -> None:
    """List the known models."""
    kinds = [(runtime, precision) for runtime, its in PRECISIONS.items() for precision in its]
    for name, manifest in catalogue().items():
        cached = [
            " ".join(k) for k in kinds if in_cache(Source(manifest), name, *k).folder.is_dir()
        ]
        facts = {
            "languages": " ".join(manifest.languages),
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
    settings = read_settings(runtime=runtime, precision=precision, compute_units=compute_units)
    print(prepare(settings.choice(model)).folder)


def build(
    model: ModelName,
    target: Annotated[Target, typer.Option(help="The runtime. Either builds on any system.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    precision: Precision = None,
) -> None:
    """Write a portable bundle, which `--model` serves."""
    from wordspan.bundles.build import build as write_bundle  # Slow to import.

    choice, out = Choice(model, target.value, precision), out.resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise OptionError(f"{out} is in the way; --out must be a new or empty folder.", "out")
    source = locate(model)
    if source.bundle:
        raise OptionError(f"{model} is a bundle already; build from a checkpoint.", "model")
    precision = choice.precision or source.manifest.onnx_precision
    manifest = for_target(source.manifest, target.value, precision)
    checkpoint = source.fetch(model)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        cache.write_whole(out, partial(write_bundle, manifest, checkpoint))
    except OSError as error:
        raise WordspanError(f"Can't write {out}: {error.strerror or error}.") from error
    print(out)
