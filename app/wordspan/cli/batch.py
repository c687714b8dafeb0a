"""Working through recordings, several at a time, and writing each one's results."""

import filecmp
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

import typer
from tqdm import tqdm

from wordspan.cli.common import print_error, refuse_flags
from wordspan.cli.inputs import MEDIA, STDIN, Input, Kind, find_inputs, without_repeats
from wordspan.cli.progress import ProgressBar
from wordspan.errors import AudioError, ModelError, OptionError, WordspanError
from wordspan.files import keep_copy, written_whole
from wordspan.formats.layout import Layout
from wordspan.formats.registry import as_bytes, format_named
from wordspan.formats.transcript import Transcript, render


@dataclass(frozen=True)
class Answer:
    transcript: Transcript
    on_written: Callable[[], None] = lambda: None
    """Frees what a server keeps of it."""
    notes: Sequence[str] = ()
    hide_in: Callable[[str], str] = str
    """For the file's name, where that is written into a result."""


Work = Callable[[str | IO[bytes], Callable[[float, float | None], None]], Answer]


@dataclass(frozen=True)
class _Outcome:
    printed: str | bytes
    messages: Sequence[str]
    has_failed: bool = False
    on_written: Callable[[], None] = lambda: None


class Batch:
    def __init__(
        self,
        arguments: Sequence[str],
        formats: Sequence[str],
        layout: Layout,
        folder: Path | None,
        *,
        skip_existing: bool,
        overwrite: bool,
        kind: Kind = MEDIA,
    ) -> None:
        """Refuses a wrong call."""
        self._suffixes = {name.lower(): format_named(name).suffix for name in formats}
        self._layout, self._folder, self._skip_existing = layout, folder, skip_existing
        self._overwrite, self._kind = overwrite, kind
        if skip_existing:
            refuse_flags("with --skip-existing", overwrite=overwrite)
        self._names_files = len(arguments) > 1 or os.path.isdir(arguments[0])
        self._stopped, self.inputs = threading.Event(), find_inputs(arguments, kind)
        if folder is None:
            refuse_flags("without --output-dir", overwrite=overwrite)
            if skip_existing or len(self._suffixes) > 1:
                needy = "--skip-existing needs" if skip_existing else "Several formats need"
                raise OptionError(f"{needy} --output-dir.")
            [name] = self._suffixes
            if format_named(name).is_binary and (self._names_files or sys.stdout.isatty()):
                raise OptionError(f"{name} is no text, and needs --output-dir.")
            return
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OptionError(f"Can't make the folder {folder}: {error.strerror}.") from error
        every = without_repeats(self.inputs)
        self.inputs = [each for each in every if self.targets(each)]
        if skipped := len(every) - len(self.inputs):
            print_error(f"Skipping {skipped} of {len(every)} files, whose results exist.")
        if not self.inputs:
            raise typer.Exit

    def targets(self, each: Input) -> dict[str, Path]:
        """The files that are still to be written for it, by their formats."""
        if self._folder is None:
            return {}
        paths = {n: self._folder / f"{each.stem}.{suffix}" for n, suffix in self._suffixes.items()}
        return {n: p for n, p in paths.items() if not (self._skip_existing and os.path.exists(p))}

    def run(self, work: Work, at_once: int) -> bool:
        """Whether any failed, which stops no other. What is printed comes in the inputs' order."""
        files = [each.file for each in self.inputs]
        bar, has_failed = ProgressBar(files, are_media=self._kind is MEDIA), False
        with closing(bar), ThreadPoolExecutor(at_once) as threads:
            try:
                for outcome in threads.map(partial(self._do, work, bar), range(len(self.inputs))):
                    _print(outcome)
                    outcome.on_written()
                    has_failed |= outcome.has_failed
            finally:
                self._stopped.set()
                threads.shutdown(cancel_futures=True)
        return has_failed

    def _do(self, work: Work, bar: ProgressBar, index: int) -> _Outcome:
        def progress(done_s: float, total_s: float | None) -> None:
            if self._stopped.is_set():
                raise CancelledError
            bar.update(index, done_s, total_s)

        each = self.inputs[index]
        try:
            if each.fault:
                raise AudioError(each.fault)
            answer = work(sys.stdin.buffer if each.file == STDIN else each.file, progress)
            outcome = self._write(each, answer)
            if outcome.printed:  # It must wait for its turn.
                return replace(outcome, on_written=answer.on_written)
            answer.on_written()
            return outcome
        except ModelError:  # It would be the same for every file.
            raise
        except (WordspanError, OSError) as error:
            is_listed = self._names_files and not self._folder and "json" in self._suffixes
            line = _json_line({"file": each.file, "error": str(error)}) if is_listed else ""
            return _Outcome(line, [f"{each.file}: {error}"], has_failed=True)
        finally:
            bar.finish(index)

    def _write(self, each: Input, answer: Answer) -> _Outcome:
        transcript, stem = answer.transcript, answer.hide_in(each.stem.name)
        notes = [*(f"warning: {warning}" for warning in transcript.warnings), *answer.notes]
        messages = [f"{each.file}: {note}" for note in notes]
        own_name = Path(each.file).name if self._kind is MEDIA else each.stem.name
        layout = self._layout.titled(None if each.file == STDIN else own_name, answer.hide_in)
        if not self._folder:
            [name] = self._suffixes
            if name == "json" and self._names_files:
                file = answer.hide_in(each.file)
                return _Outcome(_json_line({"file": file} | transcript.to_dict()), messages)
            return _Outcome(render(transcript, name, layout, stem), messages)
        for name, path in self.targets(each).items():
            content = as_bytes(render(transcript, name, layout, stem))
            with replacing(path, f".{self._suffixes[name]}", overwrite=self._overwrite) as file_out:
                file_out.write(content)
        return _Outcome("", messages)


@contextmanager
def replacing(path: Path, suffix: str, *, overwrite: bool) -> Iterator[IO[bytes]]:
    """What is there already, and differs, may have been corrected by hand. So it is kept."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as file:
        yield file
        file.flush()
        if not overwrite and path.is_file() and not filecmp.cmp(path, file.name, shallow=False):
            print_error(f"The earlier {path} is kept as {keep_copy(path, suffix)}.")


def _json_line(fields: dict[str, object]) -> str:
    return json.dumps(fields, ensure_ascii=False) + "\n"


def _print(outcome: _Outcome) -> None:
    if outcome.printed:
        # Its own buffer may be turned off, and would then pass over a short write.
        with tqdm.external_write_mode(), open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(as_bytes(outcome.printed))
    for message in outcome.messages:
        print_error(message)
