"""`wordspan models` and `wordspan pull`."""

from typing import Annotated

import typer

from wordspan.bundles.catalogue import DEFAULT_MODEL, catalogue
from wordspan.bundles.prepare import plan, prepare
from wordspan.cli.common import Precision, Runtime
from wordspan.settings import read_settings


def models() -> None:
    """List the known models."""
    for name, manifest in catalogue().items():
        cached = [p for p in ("int8", "fp32") if plan(name, precision=p).is_built]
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
    model: Annotated[str, typer.Argument(help="A name from `wordspan models`.")] = DEFAULT_MODEL,
    runtime: Runtime = None,
    precision: Precision = None,
) -> None:
    """Download and build a model, so that later starts need no network."""
    settings = read_settings(runtime=runtime, precision=precision)
    print(prepare(plan(model, settings.runtime, settings.precision)).folder)
