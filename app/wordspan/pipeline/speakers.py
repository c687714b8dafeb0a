"""What a runner adds for speakers: known voices before a recording, and labels after it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window, WindowSpec
from wordspan.errors import AudioError, OptionError
from wordspan.families.base import Hypothesis
from wordspan.inference.batch import WindowBatch
from wordspan.inference.voices import Enrolment
from wordspan.options import Options
from wordspan.pipeline.executor import Executor, Priority
from wordspan.pipeline.sink import Recognized, RecordingSink
from wordspan.pipeline.source import Source
from wordspan.speakers.clustering import unit
from wordspan.speakers.labels import Diarizer
from wordspan.words.word import TimedWord

REFERENCES = "known_speaker_references"
MIN_REFERENCE_S, MAX_REFERENCE_S = 0.5, 60.0


class SpeakerSink:
    """Labels another sink's words. Until the last window, none has its speaker."""

    holds_words = True

    def __init__(self, inner: RecordingSink, diarizer: Diarizer) -> None:
        self._inner, self._diarizer, self.classes = inner, diarizer, inner.classes
        self._words = defaultdict[int | None, list[TimedWord]](list)

    def add(self, window: Window, hypothesis: Hypothesis) -> Recognized:
        self._diarizer.add(window, hypothesis.phrases)
        return self._without_words(self._inner.add(window, hypothesis))

    def finish(self, audio: AudioInfo) -> list[Recognized]:
        rest = list(map(self._without_words, self._inner.finish(audio)))
        for words in self._diarizer.label([*self._words.values()]):
            rest.append(Recognized(words, words[0].channel))
        return [*rest, Recognized(warnings=self._diarizer.warnings)]

    def _without_words(self, recognized: Recognized) -> Recognized:
        self._words[recognized.channel] += recognized.words
        return replace(recognized, words=())


def require_pairs(names: Sequence[str], references: Sequence[object]) -> None:
    if len(names) != len(references):
        message = f"There are {len(names)} known_speaker_names and {len(references)} {REFERENCES}."
        raise OptionError(f"{message} They go in pairs.", REFERENCES)


async def enrol(
    executor: Executor, spec: WindowSpec, names: Sequence[str], references: Sequence[Source]
) -> dict[str, Floats]:
    """Each name's embedding. A name that is given again gets all of its clips."""
    require_pairs(names, references)
    found = defaultdict[str, list[Floats]](list)
    for name, source in zip(names, references, strict=True):
        try:
            embeddings = await _embeddings(executor, spec, source)
        except AudioError as error:
            raise OptionError(f"The clip of {name!r} can't be used. {error}", REFERENCES) from error
        if sum(map(np.linalg.norm, embeddings)) < MIN_REFERENCE_S:
            message = f"The clip of {name!r} holds too little speech. Give 2 to 10 s of it."
            raise OptionError(message, REFERENCES)
        found[name] += embeddings
    return {name: unit(np.sum(embeddings, axis=0)) for name, embeddings in found.items()}


async def _embeddings(executor: Executor, spec: WindowSpec, source: Source) -> list[Floats]:
    task = Enrolment(await executor.speaker_files())
    async with aclosing(source.windows(spec, Options(end_s=MAX_REFERENCE_S))) as windows:
        batches = (WindowBatch(task, (window,)) async for window in windows if len(window.samples))
        async with aclosing(executor.map(batches, Priority.FILE)) as outputs:
            return [embedding async for _, embeddings in outputs for embedding in embeddings]
