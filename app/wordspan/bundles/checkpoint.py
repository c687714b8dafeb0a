"""A checkpoint in the Hugging Face hub's layout: fetching it, and reading its weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches numpy bfloat16, which safetensors asks it for by name.
import numpy as np
from huggingface_hub import constants, hf_hub_download
from safetensors import SafetensorError, safe_open

from wordspan.errors import ModelError
from wordspan.graph.weights import Weights

WEIGHTS_FILE = "model.safetensors"


def download(repository: str, revision: str, files: Sequence[str], model: str) -> Path:
    """The folder that holds `files` in the hub's cache. Only what is missing is fetched."""
    try:
        paths = [hf_hub_download(repository, file, revision=revision) for file in files]
    except Exception as error:  # The hub lets its HTTP client's own errors through.
        reason = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else _root_cause(error)
        raise ModelError(
            f"{model} is not cached, and downloading {repository} failed ({reason}). "
            f"Run `wordspan pull {model}` with a connection to huggingface.co."
        ) from error
    return Path(paths[0]).parent


def _root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def open_weights(checkpoint: Path) -> Iterator[Weights]:
    path = checkpoint / WEIGHTS_FILE
    try:
        with safe_open(path, "numpy") as file:
            yield Weights(set(file.keys()), lambda name: file.get_tensor(name).astype(np.float32))
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged ({error}). Delete it and fetch it again.") from error
