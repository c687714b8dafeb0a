"""The unit of work, as an executor sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from wordspan.audio.windows import Window
from wordspan.inference.model import Model
from wordspan.words.word import MODEL_RATE

Output = TypeVar("Output")

Models = Mapping[str, Model]
"""Those that an executor has loaded, by the names under which they are served."""


@dataclass(frozen=True)
class WindowBatch(Generic[Output]):
    task: Callable[[Models, Sequence[Window]], Sequence[Output]]
    """It holds its options, and gives an output for each window. It must pickle."""
    windows: tuple[Window, ...]

    @property
    def audio_s(self) -> float:
        samples = sum(len(window.lookbehind) + len(window.samples) for window in self.windows)
        return samples / MODEL_RATE


def run_batch(models: Models, batch: WindowBatch[Output]) -> Sequence[Output]:
    return batch.task(models, batch.windows)
