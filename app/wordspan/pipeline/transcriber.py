"""The public interface to the pipeline, which it runs in the caller's own process."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import numpy as np

from wordspan.audio.source import AudioInput, read_data_url
from wordspan.bundles.speaker_models import check_folder
from wordspan.errors import WordspanError
from wordspan.formats.transcript import Transcript
from wordspan.inference.model import Model
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare
from wordspan.option_set import Use, takes
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.cores import CorePlan, plan_cores
from wordspan.pipeline.executor import LocalExecutor, iterate_sync, run_sync
from wordspan.pipeline.language import require_language
from wordspan.pipeline.result import Ending, Progress
from wordspan.pipeline.runner import Report, Runner, Steps
from wordspan.pipeline.source import LocalSource
from wordspan.pipeline.speakers import REFERENCES
from wordspan.warnings import log_warnings
from wordspan.words.records import Segment

log = logging.getLogger(__name__)

ProgressCallback = Callable[[float, float | None], None]


class Transcriber:
    """A model held in memory, which threads may share. Get one from `wordspan.load`."""

    def __init__(
        self, model: Model, plan: CorePlan | None = None, speaker_model: Path | None = None
    ) -> None:
        self._executor = LocalExecutor(model, plan=plan, speaker_model=speaker_model)

    @takes(Options, Use.TRANSCRIPTION)
    def transcribe(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        known_speaker_references: Iterable[AudioInput] = (),
        progress: ProgressCallback | None = None,
        **options: Any,
    ) -> Transcript:
        """Transcribe a path, bytes, a binary file, or an array or list with its `sample_rate`.

        The options are those of `POST /transcribe`. `progress` is called after each window with
        the seconds done, and the seconds that the file's header claims, if it does. Raises
        `AudioError` or `OptionError`.
        """
        runner = self._runner(options, known_speaker_references, sample_rate)
        source = LocalSource(audio, sample_rate)
        return run_sync(runner.transcribe(source, _reporter(progress))).to_transcript()

    @takes(Options, Use.TRANSCRIPTION)
    def segments(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        known_speaker_references: Iterable[AudioInput] = (),
        **options: Any,
    ) -> Iterator[Segment]:
        """Those of `transcribe`, each as soon as it is finished. Leaving off stops the work.

        With `speakers`, all come at the end. Warnings are logged.
        """
        runner = self._runner(options, known_speaker_references, sample_rate)
        return _segments(runner.transcribe_in_steps(LocalSource(audio, sample_rate)))

    @takes(Options, Use.ALIGNMENT)
    def align(
        self,
        audio: AudioInput,
        text: str,
        *,
        sample_rate: int | None = None,
        known_speaker_references: Iterable[AudioInput] = (),
        progress: ProgressCallback | None = None,
        **options: Any,
    ) -> Transcript:
        """Time the words of `text`, exactly as typed. Those not spoken get a low confidence.

        The text may be SubRip or WebVTT. It needs a CTC model, as the default is. The rest is as
        for `transcribe`.
        """
        runner = self._runner(options, known_speaker_references, sample_rate)
        source = LocalSource(audio, sample_rate)
        return run_sync(runner.align(source, text, _reporter(progress))).to_transcript()

    def close(self) -> None:
        """Free the model's memory."""
        self._executor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _model(self) -> Model:
        if not self._executor.models:
            raise WordspanError("This transcriber has been closed.")
        return next(iter(self._executor.models.values()))

    def _runner(
        self, given: Mapping[str, Any], clips: Iterable[AudioInput], sample_rate: int | None
    ) -> Runner:
        bundle, options = self._model.bundle, Options.parse(given)
        require_language(bundle.spec, options)
        if isinstance(clips, str | bytes | os.PathLike):
            clips = [clips]
        references = [_reference(clip, sample_rate) for clip in clips]
        return Runner(self._executor, bundle, options, references)


def _segments(steps: Steps) -> Iterator[Segment]:
    with closing(iterate_sync(steps)) as each_step:
        for step in each_step:
            if isinstance(step, Ending):
                log_warnings(step.warnings)
            yield from (segment.to_segment() for segment in step.segments)


def _reference(clip: AudioInput, sample_rate: int | None) -> LocalSource:
    """An array has the rate that was given for the audio."""
    if isinstance(clip, str) and clip.startswith("data:"):
        return LocalSource(read_data_url(clip, REFERENCES))
    return LocalSource(clip, sample_rate if isinstance(clip, np.ndarray | list) else None)


def _reporter(callback: ProgressCallback | None) -> Report[Progress]:
    async def report(progress: Progress) -> None:
        if callback:
            callback(progress.done_s, progress.total_s)

    return report


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    runtime: str = "auto",
    precision: str | None = None,
    compute_units: str | None = None,
    threads: int | None = None,
    speaker_model: str | os.PathLike[str] | None = None,
) -> Transcriber:
    """Load a catalogue model, a hub id or a folder. The first time, it is fetched and built.

    Raises `OptionError` for a wrong argument, and `ModelError` if the model can't be had.
    """
    folder = speaker_model or os.environ.get("WORDSPAN_SPEAKER_MODEL")
    options = LoadOptions(os.fspath(model), runtime, precision, compute_units, threads)
    return load_with(options, Path(folder) if folder else None)


def load_with(options: LoadOptions, speaker_model: Path | None) -> Transcriber:
    """Given `threads`, it uses no more than those in all."""
    speaker_model, bundle = check_folder(speaker_model), prepare(options)
    plan = plan_cores([options], 1 if options.threads else None, options.threads)
    return Transcriber(Model(bundle, plan.most_threads), plan, speaker_model)
