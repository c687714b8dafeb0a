"""From a checkpoint to a bundle."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches numpy bfloat16, which safetensors asks it for by name.
import numpy as np
from safetensors import SafetensorError, safe_open

from wordspan.arrays import Floats
from wordspan.bundles.manifest import MANIFEST_FILE, Manifest
from wordspan.bundles.source import weight_files
from wordspan.errors import ModelError
from wordspan.graph import Graph, Weights


def build(manifest: Manifest, checkpoint: Path, folder: Path) -> None:
    """Fill `folder` with everything that `manifest` declares."""
    weights = open_weights(*(checkpoint / file for file in weight_files(checkpoint)))
    family = manifest.model_family
    host = manifest.artifacts.host

    def network(role: str, mel_frames: int | None, g: Graph) -> None:
        family.networks[role](g, manifest.spec, weights, mel_frames)

    for role, graph in manifest.graphs(folder).items():
        manifest.backend_of(role).emit(partial(network, role), graph)
    if host.embed and family.embedding:
        weights[family.embedding].astype("<f2").tofile(folder / host.embed)
    shutil.copyfile(checkpoint / host.tokenizer, folder / host.tokenizer)
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest.fields(), indent=2) + "\n")


def open_weights(*paths: Path) -> Weights:
    def read(name: str) -> Floats:
        # Opened for each tensor, so that the pages it maps don't pile up in the process's memory.
        with _opened(places[name]) as file:
            return np.asarray(file.get_tensor(name), np.float32)

    places: dict[str, Path] = {}
    for path in paths:
        with _opened(path) as file:
            places |= dict.fromkeys(file.keys(), path)
    return Weights(set(places), read)


@contextmanager
def _opened(path: Path) -> Iterator[safe_open]:
    try:
        with safe_open(path, "numpy") as file:
            yield file
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged ({error}). Delete it and fetch it again.") from error
