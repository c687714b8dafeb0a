"""The public interface to the pipeline, which it runs in the caller's own process."""

import logging
import os
from collections.abc import Callable, Iterable

from wordspan.audio.source import AudioInput
from wordspan.backends.machine import usable_cores
from wordspan.inference.candidates import LoadOptions
from wordspan.inference.model import Model
from wordspan.inference.prepare import prepare
from wordspan.options import DEFAULT_MODEL, Channels, Options, Spans, Track, parse_options
from wordspan.pipeline.executor import LocalExecutor, run_sync
from wordspan.pipeline.result import Progress
from wordspan.pipeline.runner import Report, Runner
from wordspan.pipeline.source import LocalSource
from wordspan.words.transcript import Transcript

log = logging.getLogger(__name__)

ProgressCallback = Callable[[float, float | None], None]


class Transcriber:
    """A model held in memory. Get one from `wordspan.load`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def transcribe(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        language: str | None = None,
        spans: Spans = "refined",
        channels: Channels = "mix",
        keywords: Iterable[str] = (),
        punctuation: bool = True,
        track: Track = None,
        progress: ProgressCallback | None = None,
    ) -> Transcript:
        """Transcribe a path, bytes, a binary file, or an array with its `sample_rate`.

        `progress` is called after each window with the seconds done, and the seconds that the
        file's header claims, if it does. Raises `AudioError` or `OptionError`.
        """
        known, source = self._model.spec.languages, LocalSource(audio, sample_rate)
        options = parse_options(known, language, spans, channels, keywords, punctuation, track)
        runner = self._runner(options)
        return run_sync(runner.transcribe(source, _reporter(source, progress))).to_transcript()

    def align(
        self,
        audio: AudioInput,
        text: str,
        *,
        sample_rate: int | None = None,
        language: str | None = None,
        spans: Spans = "refined",
        track: Track = None,
        progress: ProgressCallback | None = None,
    ) -> Transcript:
        """Time the words of `text`, exactly as typed. Those not spoken get a low confidence.

        It needs a CTC model, as the default is. The rest is as for `transcribe`.
        """
        known, source = self._model.spec.languages, LocalSource(audio, sample_rate)
        runner = self._runner(parse_options(known, language, spans, track=track))
        return run_sync(runner.align(source, text, _reporter(source, progress))).to_transcript()

    def _runner(self, options: Options) -> Runner:
        return Runner(LocalExecutor(self._model), self._model.bundle, options)


def _reporter(source: LocalSource, callback: ProgressCallback | None) -> Report[Progress]:
    async def report(progress: Progress) -> None:
        if callback:
            callback(progress.done_s, source.expected_s)

    return report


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
    return load_with(LoadOptions(os.fspath(model), runtime, precision, compute_units, threads))


def load_with(options: LoadOptions) -> Transcriber:
    bundle = prepare(options)
    if bundle.fallbacks:
        log.warning("Using %s, since %s", bundle, bundle.fallbacks[0])
    return Transcriber(Model(bundle, options.threads or usable_cores()))
