"""The windows that a job has finished, a file for each."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.files import write_private
from wordspan.inference.recognition import Recognition
from wordspan.jobs import hypotheses


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    has_disk_for: Callable[[int], bool]

    def load(self, task: Recognition, window: Window) -> Hypothesis | None:
        """One that can't be read is only done again."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            return hypotheses.decode(self._path(task, window).read_bytes())
        return None

    def save(self, task: Recognition, window: Window, hypothesis: Hypothesis) -> None:
        """A full disk doesn't stop the job."""
        content = hypotheses.encode(hypothesis)
        with suppress(OSError):
            if self.has_disk_for(len(content)):
                write_private(self._path(task, window), content)

    def _path(self, task: Recognition, window: Window) -> Path:
        """Named by what another release, or another set of served models, might change."""
        facts = task.model, task.retimer, task.options.language, task.classes, len(window.lookahead)
        variant = hashlib.sha256(repr(facts).encode()).hexdigest()[:8]
        place = f"{window.channel or 0}-{window.start}-{window.end}"
        return self.folder / f"window-{place}-{variant}.json"
