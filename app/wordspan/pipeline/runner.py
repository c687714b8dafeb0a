"""The one pipeline: a source's windows go through an executor, a sink and the finisher.

Python, the command line, the routes and the live streams differ only in the first three.
"""

import math
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window, WindowSpec
from wordspan.bundles.bundle import Bundle
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.formats.reference import read_reference
from wordspan.inference.batch import WindowBatch
from wordspan.inference.recognition import Recognition
from wordspan.options import Options
from wordspan.pipeline.alignment_sink import (
    MIN_WORD_SAMPLES,
    AlignmentSink,
    check_can_align,
    check_length,
)
from wordspan.pipeline.executor import Executor, Priority, each, in_groups
from wordspan.pipeline.finisher import Finisher, TimedSegment, words_of
from wordspan.pipeline.language import clear_tag
from wordspan.pipeline.result import Ending, Progress, Result
from wordspan.pipeline.sink import RecordingSink
from wordspan.pipeline.source import ReadAhead, Source
from wordspan.pipeline.speakers import SpeakerSink, enrol
from wordspan.pipeline.transcript_sink import TranscriptSink
from wordspan.speakers.labels import Diarizer
from wordspan.words.word import running_text

OVERLAP_S = 1.6
READ_AHEAD_SAMPLES = 5_000_000

Update = TypeVar("Update")
Report = Callable[[Update], Awaitable[None]]
Windows = AsyncIterable[Window]
Steps = AsyncGenerator[Progress | Ending]
"""`Progress` after each window, and then the `Ending`."""


async def ignore(update: object) -> None:
    """A `Report` for a caller who wants only the result."""


@dataclass(frozen=True)
class Runner:
    """One request. Cancelling one of its coroutines drops the batches that are left."""

    executor: Executor
    bundle: Bundle
    options: Options
    references: Sequence[Source] = ()
    """A clip for each known speaker's name."""
    is_draft: bool = False
    """Its words will be replaced, and so get no review."""

    async def transcribe(self, source: Source, report: Report[Progress] = ignore) -> Result:
        return await self._collect(self.transcribe_in_steps(source), source, report)

    def transcribe_in_steps(self, source: Source) -> Steps:
        spec, options = self.bundle.spec, self.options
        options.require_no_text()
        return self._steps(source, TranscriptSink(spec, options), Finisher(spec, options))

    async def align(self, source: Source, text: str, report: Report[Progress] = ignore) -> Result:
        check_can_align(self.bundle.name, self.bundle.spec, self.options)
        spec, offload = self.bundle.spec, self.executor.offload
        with_speakers = self.options.speakers == "text"
        reference = await offload(partial(read_reference, text, with_speakers=with_speakers))
        async with aclosing(ReadAhead(source, window_spec(spec), self.options)) as ahead:
            # Preparing a long text takes seconds, which a short recording isn't worth.
            most = min(reference.word_count * MIN_WORD_SAMPLES, READ_AHEAD_SAMPLES)
            if await ahead.ends_before(most):
                check_length(spec, ahead.info, reference.word_count, spoken_count=0)
            sink = await offload(partial(AlignmentSink, self.bundle, self.options, reference))
            options = self.options.model_copy(update={"language": sink.language})
            finisher = Finisher(spec, options, is_typed=True)
            steps = replace(self, options=options)._steps(ahead, sink, finisher)
            result = await self._collect(steps, ahead, report)
        return replace(result, text=reference.text, source_text=reference.source_text)

    async def recognize(
        self, windows: Windows, priority: Priority, classes: tuple[int, ...] = ()
    ) -> AsyncGenerator[tuple[Window, Hypothesis]]:
        """In order, for each window that holds audio."""
        # Segments end at marks, so a model always writes them. The finisher takes them off.
        options = self.options.model_copy(update={"punctuation": True})
        files = await self.executor.speaker_files() if options.needs_voices else None
        task = Recognition(
            self.bundle.name, options, classes, self._retimer(), files, self.is_draft
        )
        windows = aiter(windows)
        # Until one has shown the language, each waits for the one before it.
        while self._is_language_open(task.options) and (window := await anext(windows, None)):
            async for pair in self.executor.map(_batches(task, each([window]), 1), priority):
                options = options.model_copy(update={"likely_language": clear_tag(pair[1])})
                task = replace(task, options=options)
                yield pair
        batches = _batches(task, windows, self.bundle.spec.batch_size)
        async with aclosing(batches), aclosing(self.executor.map(batches, priority)) as hypotheses:
            async for window, hypothesis in hypotheses:
                yield window, hypothesis

    def _is_language_open(self, options: Options) -> bool:
        is_known = options.language or options.likely_language
        return self.bundle.spec.traits.finds_language and not is_known

    def _retimer(self) -> str | None:
        """Attention times words only roughly. The first model that can align them does better."""
        if self.bundle.spec.traits.is_frame_synchronous or self.options.task == "translate":
            return None
        language = self.bundle.spec.prompt_language(self.options.language)
        for bundle in self.executor.bundles:
            if bundle.spec.traits.can_align and language in bundle.languages:
                return bundle.name
        return None

    async def _steps(self, source: Source, sink: RecordingSink, finisher: Finisher) -> Steps:
        spec, options, executor = window_spec(self.bundle.spec), self.options, self.executor
        if options.wants_speakers or self.references:
            known = await enrol(executor, spec, options.known_speaker_names, self.references)
            sink = SpeakerSink(sink, Diarizer(options, known))

        def advance(window: Window, hypothesis: Hypothesis) -> Progress:
            segments = finisher.add(sink.add(window, hypothesis), source.sample_rate)
            total_s = min(filter(None, (source.expected_s, options.end_s)), default=None)
            return Progress(window.end / spec.sample_rate, total_s, segments)

        async with (
            aclosing(source.windows(spec, options)) as windows,
            aclosing(self.recognize(windows, Priority.FILE, sink.classes)) as hypotheses,
        ):
            async for window, hypothesis in hypotheses:
                yield await executor.in_thread(partial(advance, window, hypothesis))

        call = executor.offload if sink.holds_words else executor.in_thread
        yield await call(partial(_end, sink, finisher, source.info))

    async def _collect(self, steps: Steps, source: Source, report: Report[Progress]) -> Result:
        segments: list[TimedSegment] = []
        async with aclosing(steps):
            async for step in steps:
                segments += step.segments
                if isinstance(step, Progress):
                    await report(step)
        assert isinstance(step, Ending)
        segments.sort(key=_order)
        text = await self.executor.in_thread(lambda: running_text(words_of(segments)))
        result = Result(text, step.language, self.bundle.name, source.info, segments, step.warnings)
        if self.options.task == "translate":
            return replace(result, language="en" if text else None, source_language=step.language)
        return result


def _end(sink: RecordingSink, finisher: Finisher, audio: AudioInfo) -> Ending:
    _, last_sample = audio.bounds
    segments = finisher.flush(audio.sample_rate, last_sample, sink.finish(audio))
    warnings = [*audio.warnings, *finisher.take_warnings()]
    return Ending(sorted(segments, key=_order), finisher.language, warnings)


def _order(segment: TimedSegment) -> tuple[int, int]:
    first = segment.words[0]
    return first.start, first.channel or 0


def window_spec(spec: ModelSpec, longest_s: float = math.inf) -> WindowSpec:
    """Windows overlap only for a model whose times are exact enough to stitch them by."""
    rate, frame = spec.audio.sample_rate, spec.frame_samples
    longest = round(min(spec.window_samples, longest_s * rate))
    overlap = min(round(OVERLAP_S * rate), longest // 6) // frame * frame
    return WindowSpec(
        rate,
        longest,
        frame,
        overlap if spec.traits.is_frame_synchronous else 0,
        spec.traits.wants_lookahead,
    )


async def _batches(
    task: Recognition, windows: Windows, size: int
) -> AsyncGenerator[WindowBatch[Hypothesis]]:
    """Of the windows that hold audio, `size` at a time."""
    async with aclosing(in_groups((w async for w in windows if len(w.samples)), size)) as groups:
        async for group in groups:
            yield WindowBatch(task, tuple(group))
