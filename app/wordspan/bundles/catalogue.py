"""The models that are known by name."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from wordspan.bundles.manifest import Manifest, read_manifest

DEFAULT_MODEL = "granite-5-ctc"

# A wheel carries the manifests inside the package; a checkout has them at its top.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"


@cache
def catalogue() -> Mapping[str, Manifest]:
    return {path.stem: read_manifest(path) for path in sorted(FOLDER.glob("*.json"))}


def is_in_catalogue(manifest: Manifest) -> bool:
    """Whether these are weights that we know, wherever the bundle came from."""
    known = ((entry.source, entry.revision) for entry in catalogue().values())
    return (manifest.source, manifest.revision) in known
