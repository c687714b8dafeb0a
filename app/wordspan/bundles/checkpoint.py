"""What a checkpoint's files say: the manifest of its bundle for a backend."""

from pathlib import Path
from typing import Any

from wordspan.backends import PORTABLE
from wordspan.backends.base import CPU, Backend
from wordspan.bundles.manifest import SCHEMA, Manifest, derive_plan, parse_manifest, read_json
from wordspan.bundles.vocabulary import TOKENIZER_FILES, read_vocabulary
from wordspan.errors import ModelError
from wordspan.families import FAMILIES
from wordspan.families.base import Configs, Family

CONFIG_FILE = "config.json"
SUCCESS = {"parity": "wer", "wer_max": 0.05, "min_tok_per_s": 0}


def family_of(config_path: Path) -> Family[Any]:
    config = read_json(config_path)
    model_type = str(config.get("model_type")) if isinstance(config, dict) else None
    if model_type not in FAMILIES:
        known = ", ".join(FAMILIES)
        raise ModelError(f"{config_path}: model_type is {model_type!r}; Wordspan runs {known}.")
    return FAMILIES[model_type]


def describe(checkpoint: Path, name: str, source: str, revision: str = "") -> Manifest:
    """The manifest of a checkpoint in the hub's layout."""
    family = family_of(checkpoint / CONFIG_FILE)
    tokenizer = _tokenizer_file(checkpoint)
    spec = _spec_fields(family, checkpoint, tokenizer)
    host = {"tokenizer": tokenizer, "tokenizer_kind": family.tokenizer_kind}
    if family.embedding:
        host["embed"] = f"{name}_embed_f16.bin"
    graphs = {}
    for role in family.networks:
        key = f"{name}_{role}"
        graphs[key] = _graph(key, role, PORTABLE, "fp32")
    state_names = spec["decode"].get("pred_state", [])
    fields = spec | {
        "schema": SCHEMA,
        "name": name,
        "family": "asr",
        "source": source,
        "revision": revision,
        "target": _target(PORTABLE),
        "artifacts": {"graphs": graphs, "host": host},
        "state": {"name": "", "kind": "explicit", "shared_by": [], "tensors": state_names},
        "success": SUCCESS,
    }
    fields["plan"] = derive_plan(fields)
    return parse_manifest(fields, checkpoint)


def _tokenizer_file(checkpoint: Path) -> str:
    for file in TOKENIZER_FILES:
        if (checkpoint / file).exists():
            return file
    raise ModelError(f"{checkpoint} has no {' or '.join(TOKENIZER_FILES)}.")


def _spec_fields(family: Family[Any], checkpoint: Path, tokenizer: str) -> dict[str, Any]:
    model = read_json(checkpoint / CONFIG_FILE)
    frontend = read_json(checkpoint / family.frontend_file)
    file = family.generation_file
    generation = read_json(checkpoint / file) if file and (checkpoint / file).exists() else {}
    try:
        vocabulary = read_vocabulary(checkpoint / tokenizer, family.tokenizer_kind)
        # A processor's file has the frontend as one of its parts.
        frontend = frontend.get("feature_extractor", frontend)
        return family.describe(Configs(model, frontend, vocabulary, generation))
    except KeyError as error:
        raise ModelError(f"{checkpoint}: the configuration lacks {error}.") from error
    except (ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise ModelError(f"{checkpoint}: {error}.") from error


def for_target(manifest: Manifest, backend: Backend, precision: str) -> Manifest:
    """A checkpoint's manifest, as that of its bundle for one backend."""
    if backend == manifest.backend and precision == manifest.encoder.precision:
        return manifest
    fields = manifest.fields()
    device = manifest.encoder.compute_units
    if backend != manifest.backend:
        fields["target"] = _target(backend)
        device = backend.devices[0]
    for key, graph in manifest.artifacts.graphs.items():
        if graph is manifest.encoder:
            entry = _graph(key, graph.role, backend, precision, device)
        else:
            entry = _step_graph(manifest, key, backend, precision)
        fields["artifacts"]["graphs"][key] = entry
    return parse_manifest(fields, manifest.name)


def _step_graph(manifest: Manifest, key: str, backend: Backend, precision: str) -> dict[str, Any]:
    role = manifest.artifacts.graphs[key].role
    if role in manifest.model_family.portable and backend is not PORTABLE:
        entry = _graph(key, role, PORTABLE, manifest.precision_on(PORTABLE, precision))
        return entry | {"backend": PORTABLE.name}
    if precision in backend.weight_only:  # A step is too small to be worth shrinking.
        precision = backend.precisions[0]
    return _graph(key, role, backend, precision)


def _target(backend: Backend) -> dict[str, str]:
    target = {"backend": backend.name}
    if backend.min_os:
        target["min_os"] = backend.min_os
    return target


def _graph(
    key: str, role: str, backend: Backend, precision: str, device: str = CPU
) -> dict[str, Any]:
    files = {file: key + suffix for file, suffix in backend.suffixes.items()}
    fixed = {"seq": 1, "ctx": 0, "stateful": False}
    return {"role": role, "precision": precision, "compute_units": device} | fixed | files
