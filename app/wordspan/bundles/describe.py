"""Writing manifests: for a checkpoint that has none, and for another runtime."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wordspan.bundles.manifest import (
    MIN_MACOS,
    SCHEMA,
    Manifest,
    derive_plan,
    parse_manifest,
    read_json,
)
from wordspan.bundles.vocabulary import TOKENIZER_FILES, read_vocabulary
from wordspan.errors import ModelError
from wordspan.families import FAMILIES
from wordspan.families.base import Configs, Family

CONFIG_FILE = "config.json"
SUCCESS = {"parity": "wer", "wer_max": 0.05, "min_tok_per_s": 0}


def family_of(config_path: Path) -> Family:
    config = read_json(config_path)
    model_type = str(config.get("model_type")) if isinstance(config, dict) else None
    if model_type not in FAMILIES:
        known = ", ".join(FAMILIES)
        raise ModelError(f"{config_path}: model_type is {model_type!r}; Wordspan runs {known}.")
    return FAMILIES[model_type]


def describe(checkpoint: Path, name: str, source: str, revision: str = "") -> Manifest:
    """The manifest of a checkpoint in the hub's layout, for Core ML as the catalogue's are."""
    family = family_of(checkpoint / CONFIG_FILE)
    tokenizer = next((file for file in TOKENIZER_FILES if (checkpoint / file).exists()), None)
    if tokenizer is None:
        raise ModelError(f"{checkpoint} has no {' or '.join(TOKENIZER_FILES)}.")
    model, frontend = (read_json(checkpoint / f) for f in (CONFIG_FILE, family.frontend_file))
    try:
        vocabulary = read_vocabulary(checkpoint / tokenizer)
        # A processor's file has the frontend as one of its parts.
        frontend = frontend.get("feature_extractor", frontend)
        spec = family.describe(Configs(model, frontend, vocabulary))
    except KeyError as error:
        raise ModelError(f"{checkpoint}: the configuration lacks {error}.") from error
    except (ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise ModelError(f"{checkpoint}: {error}.") from error
    host = {"tokenizer": tokenizer, "tokenizer_kind": "sentencepiece"}
    if family.embedding:
        host["embed"] = f"{name}_embed_f16.bin"
    graphs = {f"{name}_{role}": _coreml_graph(f"{name}_{role}", role) for role in family.networks}
    fields = spec | {
        "schema": SCHEMA,
        "name": name,
        "family": "asr",
        "source": source,
        "revision": revision,
        "target": {"backend": "coreml", "min_os": f"macOS{MIN_MACOS}"},
        "artifacts": {"graphs": graphs, "host": host},
        "state": {"name": "", "kind": "explicit", "shared_by": []}
        | {"tensors": spec["decode"].get("pred_state", [])},
        "success": SUCCESS,
    }
    return parse_manifest(fields | {"plan": derive_plan(fields)}, checkpoint)


def for_target(manifest: Manifest, runtime: str, precision: str) -> Manifest:
    """A checkpoint's manifest, as that of its bundle for one runtime."""
    if runtime == manifest.target.backend:
        return manifest
    graphs = {
        key: _graph(graph.role, f"{key}.onnx", precision, "cpuOnly") | {"weights": f"{key}.weights"}
        for key, graph in manifest.artifacts.graphs.items()
    }
    fields = manifest.fields()
    fields["target"], fields["artifacts"]["graphs"] = {"backend": "onnx"}, graphs
    return parse_manifest(fields, manifest.name)


def _coreml_graph(key: str, role: str) -> Mapping[str, Any]:
    graph = _graph(role, f"{key}.mlpackage", "fp16", "cpuAndNeuralEngine")
    return graph | {"compiled": f"{key}.mlmodelc"}


def _graph(role: str, package: str, precision: str, compute_units: str) -> dict[str, Any]:
    fixed = {"seq": 1, "ctx": 0, "stateful": False}
    return {
        "role": role,
        "package": package,
        "precision": precision,
        "compute_units": compute_units,
    } | fixed
