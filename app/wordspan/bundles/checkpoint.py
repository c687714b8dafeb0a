"""Reading a checkpoint's weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches numpy bfloat16, which safetensors asks it for by name.
import numpy as np
from safetensors import SafetensorError, safe_open

from wordspan.arrays import Floats
from wordspan.errors import ModelError
from wordspan.graph.weights import Weights


def open_weights(path: Path) -> Weights:
    def read(name: str) -> Floats:
        # Opened for each tensor, so that the pages it maps don't pile up in the process's memory.
        with _opened(path) as file:
            return np.asarray(file.get_tensor(name), np.float32)

    with _opened(path) as file:
        return Weights(set(file.keys()), read)


@contextmanager
def _opened(path: Path) -> Iterator[safe_open]:
    try:
        with safe_open(path, "numpy") as file:
            yield file
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged ({error}). Delete it and fetch it again.") from error
