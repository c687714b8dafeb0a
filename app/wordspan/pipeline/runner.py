"""The one pipeline: a source's windows go through an executor, and in order to a sink.

Python, the command line, the routes and the live streams differ only in those three. What holds
for every answer is decided here.
"""

import math
from collections import Counter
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
from wordspan.inference.job import Job
from wordspan.inference.recognition import Recognition
from wordspan.options import Options
from wordspan.pacing import paced
from wordspan.pipeline.alignment_sink import AlignmentSink, check_can_align
from wordspan.pipeline.executor import Executor, Priority, in_groups
from wordspan.pipeline.result import (
    Progress,
    Result,
    as_written,
    finalize,
    missing_rules,
    order,
    to_segments,
)
from wordspan.pipeline.sink import RecordingSink, Sink
from wordspan.pipeline.source import Source
from wordspan.pipeline.speakers import SpeakerSink, enrol
from wordspan.pipeline.transcript_sink import TranscriptSink, possible_languages
from wordspan.speakers.labels import Diarizer
from wordspan.text.characters import join
from wordspan.text.language import identify, identify_each
from wordspan.warnings import TranscriptWarning
from wordspan.words.doubts import placed

OVERLAP_S = 1.6

Update = TypeVar("Update")
Report = Callable[[Update], Awaitable[None]]
Windows = AsyncIterable[Window]


async def ignore(update: object) -> None:
    """A `Report` for a caller who wants only the result."""


@dataclass(frozen=True)
class Runner:
    """One request. Cancelling one of its coroutines drops the jobs that are left."""

    executor: Executor
    bundle: Bundle
    options: Options
    references: Sequence[Source] = ()
    """A clip for each known speaker's name."""
    is_draft: bool = False
    """Its words will be replaced, and so get no review."""

    async def transcribe(self, source: Source, report: Report[Progress] = ignore) -> Result:
        sink = TranscriptSink(self.bundle.spec, self.options)
        return await self._run_recording(source, sink, report)

    async def align(self, source: Source, text: str, report: Report[Progress] = ignore) -> Result:
        check_can_align(self.bundle.name, self.bundle.spec, self.options)
        reference = await self.executor.offload(partial(read_reference, text))
        text = reference.text
        language = await self.executor.offload(partial(self.language, text, Counter()))
        options = self.options.model_copy(update={"language": language})
        sink = await self.executor.offload(partial(AlignmentSink, self.bundle, options, text))
        result = await replace(self, options=options)._run_recording(source, sink, report)
        return replace(result, text=text, source_text=reference.source_text)

    async def run(
        self, windows: Windows, sink: Sink[Update], report: Report[Update], priority: Priority
    ) -> Counter[str]:
        """Recognise the windows into the sink. Returns how many had each language tag."""
        # Segments end at marks, so a model always writes them. `finalize` takes them off.
        options = self.options.model_copy(update={"punctuation": True})
        files = await self.executor.speaker_files() if options.needs_voices else None
        task = Recognition(
            self.bundle.name, options, sink.classes, self._retimer(), files, self.is_draft
        )
        jobs, tags = _jobs(task, windows, self.bundle.spec.batch_size), Counter[str]()
        async with aclosing(jobs), aclosing(self.executor.map(jobs, priority)) as hypotheses:
            async for window, hypothesis in hypotheses:
                if hypothesis.language:
                    tags[hypothesis.language] += 1
                hypothesis = replace(hypothesis, warnings=self._timed_warnings(window, hypothesis))
                await report(await self.executor.offload(partial(sink.add, window, hypothesis)))
        return tags

    def language(self, text: str, tags: Counter[str]) -> str | None:
        """The request's, else the model's commonest tag, else the one that fits the text."""
        if len(self.options.languages) > 1:
            return identify(text, self.options.languages)
        tag = max(tags, key=tags.__getitem__, default=None)
        return self.options.language or tag or identify(text, self.bundle.languages)

    def _retimer(self) -> str | None:
        """Attention times words only roughly. The first CTC model with the language does better."""
        if self.bundle.spec.traits.is_frame_synchronous:
            return None
        language = self.bundle.spec.prompt_language(self.options.language)
        able = (
            b for b in self.executor.bundles if b.spec.traits.can_align and language in b.languages
        )
        return next((bundle.name for bundle in able), None)

    def _timed_warnings(
        self, window: Window, hypothesis: Hypothesis
    ) -> tuple[TranscriptWarning, ...]:
        span = window.start, window.end
        return tuple(placed(warning, span, window.channel) for warning in hypothesis.warnings)

    async def _run_recording(
        self, source: Source, sink: RecordingSink, report: Report[Progress]
    ) -> Result:
        spec, options = window_spec(self.bundle.spec), self.options

        async def report_with_total(progress: Progress) -> None:
            ends_s = filter(None, (source.expected_s, options.end_s))
            await report(replace(progress, total_s=min(ends_s, default=None)))

        if options.wants_speakers or self.references:
            known = await enrol(self.executor, spec, options.known_speaker_names, self.references)
            sink = SpeakerSink(sink, Diarizer(options, known))
        async with aclosing(source.windows(spec, options)) as windows:
            tags = await self.run(windows, sink, report_with_total, Priority.FILE)
        return await self.executor.offload(partial(self._result, sink, source.info, tags))

    def _result(self, sink: RecordingSink, audio: AudioInfo, tags: Counter[str]) -> Result:
        spec, options, channels = self.bundle.spec, self.options, sink.finish(audio)
        language = self.language(join(word.text for words in channels for word in words), tags)
        segments = to_segments(channels, audio, options, language)
        texts = [join(word.text for word in segment) for segment in segments]
        languages = identify_each(texts, possible_languages(spec, options), language)
        warnings = (*audio.warnings, *sink.warnings, *missing_rules(languages, options))
        pairs = zip(paced(segments), languages, strict=True)
        written = ((finalize(as_written(*pair, options), spec, options), pair[1]) for pair in pairs)
        kept = sorted((pair for pair in written if pair[0]), key=lambda pair: order(pair[0]))
        segments, languages = [pair[0] for pair in kept], [pair[1] for pair in kept]
        text = join(word.text for segment in segments for word in segment)
        return Result(text, language, self.bundle.name, audio, segments, languages, warnings)


def window_spec(spec: ModelSpec, longest_s: float = math.inf) -> WindowSpec:
    """Windows overlap only for a model whose times are exact enough to stitch them by.

    Only CTC looks ahead. Given audio that ends in mid-word, a transducer makes up the rest.
    """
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


async def _jobs(task: Recognition, windows: Windows, size: int) -> AsyncGenerator[Job[Hypothesis]]:
    """Of the windows that hold audio, `size` at a time."""
    async with aclosing(in_groups((w async for w in windows if len(w.samples)), size)) as groups:
        async for group in groups:
            yield Job(task, tuple(group))
