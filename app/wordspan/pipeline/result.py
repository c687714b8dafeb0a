"""What a runner gives back, with each word's tokens still on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from wordspan.audio.reader import AudioInfo
from wordspan.families.spec import ModelSpec
from wordspan.formats.transcript import Transcript
from wordspan.options import Options
from wordspan.pacing import paced
from wordspan.text.characters import strip_punctuation
from wordspan.text.language_names import language_name
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words import clock, segments, written
from wordspan.words.records import to_word
from wordspan.words.word import TimedWord


@dataclass(frozen=True)
class Progress:
    """After each window."""

    done_s: float
    total_s: float | None = None
    """Where it will end, if the file's header is right."""
    words: Sequence[TimedWord] = ()
    """Those of its channel that have just become final, still on the model's clock."""


@dataclass(frozen=True)
class Result:
    text: str
    language: str | None
    model: str
    audio: AudioInfo
    segments: Sequence[Sequence[TimedWord]]
    segment_languages: Sequence[str | None]
    warnings: tuple[TranscriptWarning, ...]
    source_text: str | None = None

    @property
    def words(self) -> list[TimedWord]:
        return [word for segment in self.segments for word in segment]

    @property
    def duration_s(self) -> float:
        return clock.to_seconds(self.audio.samples, self.audio.sample_rate)

    def to_transcript(self) -> Transcript:
        runs = [list(map(to_word, segment)) for segment in paced(self.segments)]
        return Transcript(
            text=self.text,
            language=self.language,
            model=self.model,
            sample_rate=self.audio.sample_rate,
            samples=self.audio.samples,
            duration=self.duration_s,
            offset=self.audio.offset_s,
            words=tuple(word for run in runs for word in run),
            segments=tuple(map(segments.to_segment, runs, self.segment_languages)),
            warnings=tuple(map(str, self.warnings)),
            source_text=self.source_text,
        )


def finalize(words: Sequence[TimedWord], spec: ModelSpec, options: Options) -> list[TimedWord]:
    """The text as it was asked for."""
    if options.punctuation:
        return list(words)
    texts = (strip_punctuation(word.text) for word in words)
    if spec.traits.drops_capitals_with_marks:
        typed = _typed_words(options.keywords)
        texts = (t if t in typed or t.startswith("[") else t.lower() for t in texts)
    return [replace(word, text=text) for word, text in zip(words, texts, strict=True)]


@lru_cache(maxsize=1)
def _typed_words(keywords: tuple[str, ...]) -> set[str]:
    return {strip_punctuation(word) for keyword in keywords for word in keyword.split()}


def to_segments(
    channels: Iterable[Sequence[TimedWord]],
    audio: AudioInfo,
    options: Options,
    language: str | None,
) -> list[Sequence[TimedWord]]:
    """Those of all the channels, in the order of their starts."""
    found: list[Sequence[TimedWord]] = []
    for channel in channels:
        bounds, overlap = audio.bounds, options.spans == "frames"
        words = clock.at_rate(channel, audio.sample_rate, bounds, overlap=overlap)
        found += [words[run] for run in segments.split(list(map(to_word, paced(words))), language)]
    return sorted(found, key=order)


def order(segment: Sequence[TimedWord]) -> tuple[int, int]:
    return segment[0].start, segment[0].channel or 0


def as_written(
    words: Sequence[TimedWord], language: str | None, options: Options
) -> Sequence[TimedWord]:
    """One segment. In a language that has no rules, it stays as it is."""
    if not options.fillers and language in written.FILLERS:
        words = written.without_fillers(words, language)
    if options.numbers == "digits" and language in written.NUMBER_LANGUAGES:
        words = written.with_digits(words, language)
    return words


def missing_rules(languages: Iterable[str | None], options: Options) -> Iterator[TranscriptWarning]:
    for language in dict.fromkeys(languages):
        name = language_name(language) if language else "an unknown language"
        if not options.fillers and language not in written.FILLERS:
            yield TranscriptWarning(Kind.FILLERS_KEPT, facts={"language": name})
        if options.numbers == "digits" and language not in written.NUMBER_LANGUAGES:
            yield TranscriptWarning(Kind.NUMBERS_KEPT, facts={"language": name})
