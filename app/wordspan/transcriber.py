"""The pipeline, run in the caller's own process."""

import logging
import os
from collections.abc import Callable, Iterable

from wordspan.aligner import Aligner
from wordspan.assembler import Assembler, window_spec
from wordspan.audio.reader import Summary, read_windows
from wordspan.audio.source import Source, open_recording
from wordspan.audio.windows import in_batches
from wordspan.bundles.bundle import Choice
from wordspan.bundles.catalogue import DEFAULT_MODEL
from wordspan.bundles.model import Job, Model
from wordspan.bundles.prepare import prepare
from wordspan.cores import usable_cores
from wordspan.errors import OptionError
from wordspan.options import Channels, Options, Spans, parse_options
from wordspan.words.transcript import Transcript

log = logging.getLogger(__name__)

Progress = Callable[[float, float | None], None]


class Transcriber:
    """A model held in memory. Get one from `wordspan.load`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def transcribe(
        self,
        audio: Source,
        *,
        sample_rate: int | None = None,
        language: str | None = None,
        spans: Spans = "refined",
        channels: Channels = "mix",
        keywords: Iterable[str] = (),
        punctuation: bool = True,
        progress: Progress | None = None,
    ) -> Transcript:
        """Transcribe a path, bytes, a binary file, or an array with its `sample_rate`.

        `progress` is called after each window with the seconds done, and the seconds that the
        file's header claims, if it does. Raises `AudioError` or `OptionError`.
        """
        name, manifest = self._model.name, self._model.manifest
        options = parse_options(
            manifest.languages, language, spans, channels, keywords, punctuation
        )
        return self._hear(audio, sample_rate, options, Assembler(name, manifest, options), progress)

    def align(
        self,
        audio: Source,
        text: str,
        *,
        sample_rate: int | None = None,
        language: str | None = None,
        spans: Spans = "refined",
        progress: Progress | None = None,
    ) -> Transcript:
        """Time the words of `text`, exactly as typed. Those not said get a low confidence.

        It needs a CTC model, as the default is. The rest is as for `transcribe`.
        """
        options = parse_options(self._model.manifest.languages, language, spans)
        aligner = Aligner(self._model.bundle, options, text)
        return self._hear(audio, sample_rate, options, aligner, progress, aligner.classes)

    def _hear(
        self,
        audio: Source,
        sample_rate: int | None,
        options: Options,
        joiner: Assembler | Aligner,
        progress: Progress | None,
        classes: tuple[int, ...] = (),
    ) -> Transcript:
        model, spec = self._model, window_spec(self._model.manifest)
        with open_recording(audio, sample_rate) as recording:
            windows = read_windows(recording, spec, split=options.channels == "split")
            items = in_batches(windows, model.manifest.lanes)
            while not isinstance(item := next(items), Summary):
                results = model.run(Job(model.name, options, item, classes))
                for window, result in zip(item, results, strict=True):
                    joiner.add(window, result)
                if progress:
                    progress(item[-1].end / spec.sample_rate, recording.expected_s)
        return joiner.finish(item)


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    runtime: str = "auto",
    precision: str | None = None,
    compute_units: str | None = None,
    threads: int | None = None,
) -> Transcriber:
    """Load a catalogue model, a hub id or a folder. The first time, it is fetched and built.

    Raises `OptionError` for a wrong argument, and `ModelError` if the model can't be had.
    """
    if threads is not None and threads < 1:
        raise OptionError(f"threads must be at least 1, not {threads}.", "threads")
    bundle = prepare(Choice(os.fspath(model), runtime, precision, compute_units))
    if bundle.fallbacks:
        log.warning("Using %s, since %s", bundle, bundle.fallbacks[0])
    return Transcriber(Model(bundle, threads or usable_cores()))
