"""One progress bar for all of a command's recordings, in seconds of audio."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from wordspan.audio.source import open_recording
from wordspan.cli.common import printable
from wordspan.errors import WordspanError

BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} s [{elapsed}<{remaining}]"
LONG_S = 60  # Less audio is done before a bar could be read.


class ProgressBar:
    def __init__(self, files: Sequence[str], *, are_media: bool = True) -> None:
        self._files, self._finished = files, 0
        self._totals_s = [stated_s(file) if are_media and files[1:] else 0.0 for file in files]
        self._done_s = [0.0] * len(files)
        self._bar: tqdm[NoReturn] | None = None
        self._lock = threading.Lock()

    def update(self, index: int, done_s: float, total_s: float | None) -> None:
        with self._lock:
            self._done_s[index] = done_s = max(done_s, self._done_s[index])
            self._totals_s[index] = max(done_s, total_s or self._totals_s[index])
            self._show()

    def finish(self, index: int) -> None:
        with self._lock:
            self._done_s[index] = self._totals_s[index]
            self._finished += 1
            self._show()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _show(self) -> None:
        files, done_s, total_s = self._files, sum(self._done_s), sum(self._totals_s)
        label = (
            f"{self._finished}/{len(files)} files" if files[1:] else printable(Path(files[0]).name)
        )
        if self._bar is None and total_s > LONG_S:
            style = {"bar_format": BAR_FORMAT, "leave": False, "smoothing": 0}
            self._bar = tqdm(desc=label, total=total_s, initial=done_s, **style)  # type: ignore[call-overload]
        if self._bar is not None:
            self._bar.total = total_s
            self._bar.set_description_str(label, refresh=False)
            self._bar.update(max(done_s - self._bar.n, 0))


def stated_s(file: str) -> float:
    """A pipe can be read only once."""
    with suppress(WordspanError, OSError):
        if os.path.isfile(file):
            with open_recording(file) as recording:
                return recording.expected_s or 0.0
    return 0.0
