"""What a checkpoint's files say: its vocabulary, and the manifest of its bundle for a backend."""

from pathlib import Path
from typing import Any

from wordspan.backends import PORTABLE
from wordspan.backends.base import CPU, Backend
from wordspan.bundles.manifest import SCHEMA, Manifest, derive_plan, parse_manifest, read_json
from wordspan.errors import ModelError
from wordspan.families import FAMILIES
from wordspan.families.base import Configs, Family

CONFIG_FILE = "config.json"
SUCCESS = {"parity": "wer", "wer_max": 0.05, "min_tok_per_s": 0}
TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model")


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
    graphs = {f"{name}_{r}": _graph(f"{name}_{r}", r, PORTABLE, "fp32") for r in family.networks}
    fields = spec | {
        "schema": SCHEMA,
        "name": name,
        "family": "asr",
        "source": source,
        "revision": revision,
        "target": _target(PORTABLE),
        "artifacts": {"graphs": graphs, "host": host},
        "state": {"name": "", "kind": "explicit", "shared_by": []}
        | {"tensors": spec["decode"].get("pred_state", [])},
        "success": SUCCESS,
    }
    return parse_manifest(fields | {"plan": derive_plan(fields)}, checkpoint)


def for_target(manifest: Manifest, backend: Backend, precision: str) -> Manifest:
    """A checkpoint's manifest, as that of its bundle for one backend."""
    if (backend, precision) == (manifest.backend, manifest.encoder.precision):
        return manifest
    fields, device = manifest.fields(), manifest.encoder.compute_units
    if backend != manifest.backend:
        fields["target"], device = _target(backend), backend.devices[0]
    for key, graph in manifest.artifacts.graphs.items():
        if graph is manifest.encoder:
            entry = _graph(key, graph.role, backend, precision, device)
        elif graph.role in manifest.model_family.portable and backend is not PORTABLE:
            entry = _graph(key, graph.role, PORTABLE, manifest.precision_on(PORTABLE, precision))
            entry["backend"] = PORTABLE.name
        else:  # A step is too small for its weights to be worth shrinking.
            own = backend.precisions[0] if precision in backend.weight_only else precision
            entry = _graph(key, graph.role, backend, own)
        fields["artifacts"]["graphs"][key] = entry
    return parse_manifest(fields, manifest.name)


def _target(backend: Backend) -> dict[str, str]:
    return {"backend": backend.name} | ({"min_os": backend.min_os} if backend.min_os else {})


def _graph(
    key: str, role: str, backend: Backend, precision: str, device: str = CPU
) -> dict[str, Any]:
    files = {file: key + suffix for file, suffix in backend.suffixes.items()}
    fixed = {"seq": 1, "ctx": 0, "stateful": False}
    return {"role": role, "precision": precision, "compute_units": device} | fixed | files


def read_vocabulary(path: Path) -> list[str]:
    """The pieces by id. An id that names none has an empty one."""
    try:
        pieces = _from_json(path) if path.suffix == ".json" else _from_sentencepiece(path)
    except (OSError, RuntimeError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is not a tokenizer: {error!r}.") from error
    if not any(piece.startswith("▁") for piece in pieces):
        raise ModelError(f"{path} marks no word's start with ▁, as SentencePiece tokenizers do.")
    return pieces


def _from_json(path: Path) -> list[str]:
    tokenizer = read_json(path)
    vocab = tokenizer["model"]["vocab"]  # BPE maps pieces to ids; Unigram lists them with scores.
    listed = vocab.items() if isinstance(vocab, dict) else ((p[0], i) for i, p in enumerate(vocab))
    pieces = {index: piece for piece, index in listed}
    pieces |= {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    return [pieces.get(index, "") for index in range(max(pieces, default=0) + 1)]


def _from_sentencepiece(path: Path) -> list[str]:
    from sentencepiece import SentencePieceProcessor  # Few checkpoints need it.

    processor = SentencePieceProcessor(model_file=str(path))
    return [processor.id_to_piece(index) for index in range(processor.get_piece_size())]
