"""The task of telling a window's language by its sound."""

from collections.abc import Sequence
from dataclasses import dataclass

from wordspan.audio.windows import Window
from wordspan.inference.batch import Models


@dataclass(frozen=True)
class Identification:
    model: str

    def __call__(self, models: Models, windows: Sequence[Window]) -> list[dict[str, float]]:
        return list(map(models[self.model].identify, windows))
