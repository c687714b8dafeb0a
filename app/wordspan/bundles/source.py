"""What a model's name refers to: the catalogue, a folder or the hub."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wordspan.bundles import integrity
from wordspan.bundles.checkpoint import CONFIG_FILE, describe, family_of
from wordspan.bundles.manifest import (
    MANIFEST_FILE,
    Manifest,
    read_bundle_manifest,
    read_json,
    read_manifest,
)
from wordspan.bundles.vocabulary import ADDED_TOKENS_FILE, TOKENIZER_FILES
from wordspan.errors import ModelError, UnknownModelError

# A wheel carries the manifests inside the package; a checkout has them at its top.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"
WEIGHTS_FILE, INDEX_FILE = "model.safetensors", "model.safetensors.index.json"
HUB_ID = re.compile(r"\w([\w.-]*\w)?/\w([\w.-]*\w)?", re.ASCII)


@cache
def catalogue() -> Mapping[str, Manifest]:
    return {path.stem: read_manifest(path) for path in sorted(FOLDER.glob("*.json"))}


def is_in_catalogue(manifest: Manifest) -> bool:
    """Whether these are weights that we know, wherever the bundle came from."""
    known = ((entry.source, entry.revision) for entry in catalogue().values())
    return (manifest.source, manifest.revision) in known


@dataclass(frozen=True)
class ModelSource:
    manifest: Manifest
    checkpoint: Path | None = None
    bundle: Path | None = None
    """With neither folder, the checkpoint is on the hub."""

    def fingerprint(self) -> str:
        """Changes when a folder's files do. A hub's revision is in the manifest already."""
        folder = self.checkpoint or self.bundle
        if folder is None:
            return ""
        tokenizer = self.manifest.artifacts.host.tokenizer
        names = self.manifest.files.values() if self.bundle else [tokenizer, *weight_files(folder)]
        paths = []
        for name in names:
            paths += [folder / name, *(folder / name).rglob("*")]
        return integrity.fingerprint(sorted(paths))

    def fetch(self, model: str) -> Path:
        """The checkpoint's folder, downloaded if need be."""
        if self.checkpoint:
            return self.checkpoint
        from wordspan.bundles import hub  # Slow to import, and a cached model does without it.

        def download(file: str) -> Path:
            return hub.download(self.manifest.source, file, self.manifest.revision, model)

        folder = download(self.manifest.artifacts.host.tokenizer).parent
        if not is_in_catalogue(self.manifest) and not (folder / WEIGHTS_FILE).exists():
            with suppress(hub.NotOnHubError):
                download(INDEX_FILE)
        for file in weight_files(folder):
            download(file)
        return folder


def weight_files(checkpoint: Path) -> list[str]:
    """A large checkpoint is in several, which an index lists."""
    if (checkpoint / WEIGHTS_FILE).exists() or not (checkpoint / INDEX_FILE).exists():
        return [WEIGHTS_FILE]
    match read_json(checkpoint / INDEX_FILE):
        case {"weight_map": dict(files)}:
            return sorted({Path(str(file)).name for file in files.values()})
    raise ModelError(f"{checkpoint / INDEX_FILE} has no weight_map.")


def served_name(model: str) -> str:
    """A folder goes by its own name, and anything else by the name that was given."""
    folder = _folder(model)
    return Path(os.path.abspath(folder)).name if folder else model


def locate(model: str) -> ModelSource:
    return locate_offline(model) or _download_configs(model)


def locate_offline(model: str) -> ModelSource | None:
    """`None` for a hub id that has not been downloaded."""
    known = catalogue()
    folder = _folder(model)
    if folder:
        return _in_folder(folder.resolve(), served_name(model))
    for name, manifest in known.items():
        if model in (name, manifest.source):
            return ModelSource(manifest)
    if not HUB_ID.fullmatch(model) or ".." in model or "--" in model:
        raise UnknownModelError(
            f"Unknown model {model!r}. Give a folder, a hub id, or one of: {', '.join(known)}."
        )
    from wordspan.bundles import hub

    config = hub.cached(model, CONFIG_FILE)
    with suppress(ModelError):  # An interrupted download has only some of the files.
        return _on_hub(model, config.parent) if config else None
    return None


def _folder(model: str) -> Path | None:
    """A catalogue name wins over a folder of the same name, which `./name` still reaches."""
    path = os.path.expanduser(model)
    return Path(path) if os.path.isdir(path) and model not in catalogue() else None


def _in_folder(folder: Path, name: str) -> ModelSource:
    if (folder / MANIFEST_FILE).exists():
        return ModelSource(read_bundle_manifest(folder), bundle=folder)
    for file in (CONFIG_FILE, *weight_files(folder)):
        if not (folder / file).exists():
            raise ModelError(
                f"{folder} has no {MANIFEST_FILE}, as a bundle does, "
                f"and no {file}, as a checkpoint does."
            )
    return ModelSource(describe(folder, name, source=name), checkpoint=folder)


def _download_configs(repository: str) -> ModelSource:
    """Everything but the weights, all at one revision."""
    from wordspan.bundles import hub

    try:
        config = hub.download(repository, CONFIG_FILE, None, repository)
    except ModelError as error:
        raise ModelError(f"There is no folder {repository}. As a hub id: {error}") from error
    family = family_of(config)
    revision = config.parent.name
    hub.download(repository, family.frontend_file, revision, repository)
    if family.generation_file:
        with suppress(hub.NotOnHubError):
            hub.download(repository, family.generation_file, revision, repository)
    for file in TOKENIZER_FILES:
        with suppress(hub.NotOnHubError):
            hub.download(repository, file, revision, repository)
            break
    if file == TOKENIZER_FILES[-1]:
        with suppress(hub.NotOnHubError):
            hub.download(repository, ADDED_TOKENS_FILE, revision, repository)
    return _on_hub(repository, config.parent)


def _on_hub(repository: str, snapshot: Path) -> ModelSource:
    name = repository.partition("/")[2]
    return ModelSource(describe(snapshot, name, source=repository, revision=snapshot.name))
