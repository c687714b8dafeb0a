"""The two small graphs that tell speakers apart. They are downloaded as they are, and not built."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from wordspan.backends import PORTABLE
from wordspan.bundles.source import FOLDER, catalogue
from wordspan.errors import ModelError, OptionError

NAME = "speakers"
SUFFIX = PORTABLE.suffixes["package"]


@dataclass(frozen=True)
class PinnedFile:
    source: str
    revision: str
    file: str
    size_bytes: int
    sha256: str
    license: str
    verified: str


@dataclass(frozen=True)
class SpeakerFiles:
    segmentation: Path
    embedding: Path


@cache
def pinned() -> Mapping[str, PinnedFile]:
    """By the fields of `SpeakerFiles`."""
    listing = (FOLDER / NAME / f"{NAME}.json").read_bytes()
    return msgspec.json.decode(listing, type=dict[str, PinnedFile])


def repositories() -> list[str]:
    """All that we download from."""
    recognizers = (manifest.source for manifest in catalogue().values())
    return [*recognizers, *(file.source for file in pinned().values())]


def check_folder(folder: Path | None) -> Path | None:
    if folder is None:
        return None
    folder = folder.expanduser().absolute()
    if not (folder / f"embedding{SUFFIX}").is_file():
        message = f"The speaker model's folder, {folder}, has no embedding{SUFFIX}."
        raise OptionError(message, "speaker_model")
    return folder


def fetch(folder: Path | None) -> SpeakerFiles:
    """Those that `folder` has, under their roles' names, and the others from the hub."""
    paths = {}
    for role in pinned():
        own = folder / f"{role}{SUFFIX}" if folder else None
        paths[role] = own if own and own.is_file() else _download(role)
    return SpeakerFiles(**paths)


def is_cached(file: PinnedFile) -> bool:
    from wordspan.bundles import hub  # Slow to import.

    return bool(hub.cached(file.source, file.file, file.revision))


def _download(role: str) -> Path:
    from wordspan.bundles import hub

    file = pinned()[role]
    try:
        path = hub.download(file.source, file.file, file.revision, NAME)
    except ModelError as error:
        raise ModelError(
            f"{error} Or give --speaker-model a folder with {role}{SUFFIX}."
        ) from error
    if hashlib.sha256(path.read_bytes()).hexdigest() != file.sha256:
        raise ModelError(
            f"{path.resolve()} is damaged: it has another hash. Delete it, and try again."
        )
    return path
