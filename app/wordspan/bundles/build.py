"""From a checkpoint to a bundle."""

import json
import shutil
from functools import partial
from pathlib import Path

from wordspan.bundles.checkpoint import open_weights
from wordspan.bundles.manifest import MANIFEST_FILE, GraphEntry, Manifest
from wordspan.bundles.source import WEIGHTS_FILE
from wordspan.graph.weights import Weights
from wordspan.logs import import_coremltools
from wordspan.runtimes import function_name


def build(manifest: Manifest, checkpoint: Path, folder: Path) -> None:
    """Fill `folder` with everything that `manifest` declares."""
    weights, host = open_weights(checkpoint / WEIGHTS_FILE), manifest.artifacts.host
    emit = _emit_coreml if manifest.target.backend == "coreml" else _emit_onnx
    for graph in manifest.artifacts.graphs.values():
        emit(manifest, graph, weights, folder)
    if host.embed and (tensor := manifest.model_family.embedding):
        weights[tensor].astype("<f2").tofile(folder / host.embed)
    shutil.copyfile(checkpoint / host.tokenizer, folder / host.tokenizer)
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest.fields(), indent=2) + "\n")


def _emit_onnx(manifest: Manifest, graph: GraphEntry, weights: Weights, folder: Path) -> None:
    from wordspan.graph import onnx

    network = manifest.model_family.networks[graph.role]
    free = partial(network, spec=manifest, weights=weights, mel_frames=None)
    onnx.emit(free, folder / graph.package, folder / str(graph.weights), graph.precision)


def _emit_coreml(manifest: Manifest, graph: GraphEntry, weights: Weights, folder: Path) -> None:
    import_coremltools()
    from wordspan.graph import coreml

    network = partial(manifest.model_family.networks[graph.role], spec=manifest, weights=weights)
    buckets = manifest.buckets_of(graph)
    functions = {function_name(bucket): partial(network, mel_frames=bucket) for bucket in buckets}
    coreml.emit(functions or {"main": partial(network, mel_frames=None)}, folder / graph.package)
