"""From a checkpoint to a bundle."""

import shutil
from functools import partial
from pathlib import Path

from wordspan.bundles.checkpoint import WEIGHTS_FILE, download, open_weights
from wordspan.bundles.manifest import MANIFEST_FILE, Manifest
from wordspan.graph import onnx


def fetch(manifest: Manifest) -> Path:
    files = [manifest.artifacts.host.tokenizer, WEIGHTS_FILE]
    return download(manifest.source, manifest.revision, files, manifest.name)


def build(manifest: Manifest, checkpoint: Path, folder: Path) -> None:
    """Fill `folder` with everything that `manifest` declares."""
    with open_weights(checkpoint) as weights:
        for graph in manifest.artifacts.graphs.values():
            network = manifest.model_family.networks[graph.role]
            bound = partial(network, spec=manifest, weights=weights, mel_frames=None)
            onnx.emit(bound, folder / graph.package, graph.precision)
    tokenizer = manifest.artifacts.host.tokenizer
    shutil.copyfile(checkpoint / tokenizer, folder / tokenizer)
    (folder / MANIFEST_FILE).write_text(manifest.to_json(), "utf-8")
