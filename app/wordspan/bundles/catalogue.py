"""The models that are known by name."""

from pathlib import Path

from wordspan.bundles.manifest import Manifest, read_manifest
from wordspan.errors import UnknownModelError

DEFAULT_MODEL = "granite-5-ctc"

# A wheel carries the manifests inside the package; a checkout has them at its top.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"


def catalogue() -> dict[str, Manifest]:
    return {path.stem: read_manifest(path) for path in sorted(FOLDER.glob("*.json"))}


def look_up(model: str) -> Manifest:
    known = catalogue()
    if model not in known:
        raise UnknownModelError(f"Unknown model {model!r}. The models are: {', '.join(known)}.")
    return known[model]
