"""What lives in the children: warm models in one kind, open recordings in the other."""

import importlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wordspan.audio.reader import Summary, read_windows
from wordspan.audio.source import open_recording
from wordspan.audio.windows import Window, WindowSpec
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.check import warm_up_jobs
from wordspan.bundles.model import Job, Model, WindowResult


class Models:
    def __init__(self, bundles: Sequence[Bundle], threads: int) -> None:
        self._models = {bundle.name: Model(bundle, threads) for bundle in bundles}
        for model in self._models.values():
            for warm_up in warm_up_jobs(model):
                model.run(warm_up)

    def run(self, job: Job) -> list[WindowResult]:
        return self._models[job.model].run(job)


@dataclass(frozen=True)
class Reading:
    """One pass over one file."""

    path: Path
    spec: WindowSpec
    split: bool


class Decoder:
    """Holds many readings open and advances each on request, so that they take turns."""

    def __init__(self) -> None:
        importlib.import_module("wordspan.audio.decode")  # Now, not during the first request.
        self._open: dict[Reading, Generator[Window | Summary]] = {}

    def read(self, reading: Reading, index: int) -> Window | Summary:
        """The reading's next item. `index` lets a replacement take over where another died."""
        if reading not in self._open:
            self._open[reading] = _items(reading, index)
        return next(self._open[reading])

    def close(self, reading: Reading) -> None:
        if items := self._open.pop(reading, None):
            items.close()


def _items(reading: Reading, first: int) -> Generator[Window | Summary]:
    with open_recording(reading.path) as recording:
        yield from islice(read_windows(recording, reading.spec, split=reading.split), first, None)
