"""From recognised words to finished segments and warnings. A file is a stream that has ended."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, takewhile

from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.pipeline.language import SpokenLanguage, possible_languages
from wordspan.pipeline.sink import Recognized
from wordspan.pipeline.style import styled
from wordspan.text.characters import join
from wordspan.warnings import TranscriptWarning
from wordspan.words import clock, segments
from wordspan.words.clock import Span
from wordspan.words.doubts import doubts
from wordspan.words.records import Segment, to_word
from wordspan.words.word import MODEL_RATE, TimedWord
from wordspan.words.written import FillerRemover, missing_rules

LOOKAHEAD_WORDS = 2  # Whether a stop ends a sentence may depend on this many words after it.


@dataclass(frozen=True)
class TimedSegment:
    """A finished segment, on the recording's clock. Its words still have their tokens."""

    words: Sequence[TimedWord]
    language: str | None

    def to_segment(self) -> Segment:
        return segments.to_segment(list(map(to_word, self.words)), self.language)


def words_of(finished: Iterable[TimedSegment]) -> list[TimedWord]:
    return [word for segment in finished for word in segment.words]


@dataclass
class _Channel:
    open_words: list[TimedWord] = field(default_factory=list)
    """In no segment yet, and on the model's clock."""
    first_sample: int = 0
    """Where the next segment may start, on the recording's."""
    fillers: FillerRemover = field(default_factory=FillerRemover)
    unjudged: list[TimedWord] = field(default_factory=list)
    missed: list[Span] = field(default_factory=list)
    """Both since warnings were last taken."""


@dataclass
class Finisher:
    """Puts words on the recording's clock, groups them, and writes them as the options ask."""

    spec: ModelSpec
    options: Options
    is_typed: bool = False
    """The words are a user's own text, so that a low confidence casts no doubt on them."""
    longest_segment_s: float = segments.MAX_SEGMENT_S
    _channels: dict[int | None, _Channel] = field(default_factory=dict)
    _language: SpokenLanguage = field(default_factory=SpokenLanguage)
    _warnings: list[TranscriptWarning] = field(default_factory=list)
    _segment_languages: set[str | None] = field(default_factory=set)

    @property
    def language(self) -> str | None:
        """Of the recording or the turn, as far as it has come."""
        return None if self._is_guess else self._text_language

    @property
    def open_words(self) -> list[TimedWord]:
        """Those that are in no segment yet, on the model's clock."""
        return [word for channel in self._channels.values() for word in channel.open_words]

    def add(self, recognized: Recognized, sample_rate: int) -> list[TimedSegment]:
        """The segments that no later word can change. `sample_rate` is the recording's."""
        channel = self._hear(recognized)
        if not self._language.is_clear(self.spec, self.options):
            return []
        # The recording may end with this window, and a word past its end would then be moved.
        inside = list(takewhile(lambda word: word.end < recognized.end, channel.open_words))
        last_sample = clock.rescale(recognized.end, MODEL_RATE, sample_rate)
        runs = self._split(inside, channel, sample_rate, last_sample)
        held = 0
        while runs and held < LOOKAHEAD_WORDS:
            held += len(runs.pop())
        return list(self._finish(runs, channel))

    def flush(
        self, sample_rate: int, last_sample: int, rest: Iterable[Recognized] = ()
    ) -> list[TimedSegment]:
        """All that are left, with the words of `rest`. None reaches past `last_sample`."""
        for recognized in rest:
            self._hear(recognized)
        finished: list[TimedSegment] = []
        for channel in self._channels.values():
            runs = self._split(channel.open_words, channel, sample_rate, last_sample)
            finished += self._finish(runs, channel)
        return finished

    def preview(
        self, sample_rate: int, last_sample: int, rest: Iterable[Recognized]
    ) -> list[TimedSegment]:
        """What `flush` would give, with nothing changed."""
        channels = {
            number: _Channel(list(channel.open_words), channel.first_sample, copy(channel.fillers))
            for number, channel in self._channels.items()
        }
        trial = replace(
            self,
            _channels=channels,
            _language=copy(self._language),
            _warnings=[],
            _segment_languages=set(),
        )
        return trial.flush(sample_rate, last_sample, rest)

    def take_warnings(self) -> list[TranscriptWarning]:
        """About all that has been added since the last call."""
        warnings, self._warnings = self._warnings, []
        languages = possible_languages(self.spec, self.options)
        for number, channel in self._channels.items():
            if not self.is_typed:
                warnings += doubts(channel.unjudged, channel.missed, languages, number)
            channel.unjudged, channel.missed = [], []
        return warnings

    def start_turn(self) -> None:
        """Drops what is unfinished. The next words may be in another language."""
        for number, channel in self._channels.items():
            self._channels[number] = _Channel([], channel.first_sample, channel.fillers)
        self._warnings = []
        self._language.start_turn()

    def _hear(self, recognized: Recognized) -> _Channel:
        channel = self._channels.setdefault(recognized.channel, _Channel())
        channel.open_words += recognized.words
        channel.unjudged += recognized.words
        channel.missed += recognized.missed
        self._warnings += recognized.warnings
        self._language.hear(recognized, possible_languages(self.spec, self.options))
        return channel

    def _split(
        self, words: Sequence[TimedWord], channel: _Channel, sample_rate: int, last_sample: int
    ) -> list[list[TimedWord]]:
        first_sample = max(channel.first_sample, round(self.options.start_s * sample_rate))
        bounds = first_sample, last_sample
        placed = clock.at_rate(words, sample_rate, bounds, overlap=self._may_overlap)
        starts = [index for index, word in enumerate(placed) if word.opens_segment or not index]
        parts = (placed[start:stop] for start, stop in pairwise([*starts, len(placed)]))
        return [run for part in parts for run in self._segments_of(part)]

    def _segments_of(self, words: list[TimedWord]) -> list[list[TimedWord]]:
        if self.options.task == "translate":  # Only the model's own segments have true times.
            return [list(run) for _, run in groupby(words, lambda word: word.speaker)]
        records = list(map(to_word, words))
        runs = segments.split(records, self._text_language, longest_s=self.longest_segment_s)
        return [words[run] for run in runs]

    def _finish(
        self, runs: Sequence[Sequence[TimedWord]], channel: _Channel
    ) -> Iterator[TimedSegment]:
        """`runs` are the first of the channel's open words."""
        del channel.open_words[: sum(map(len, runs))]
        languages, overall = possible_languages(self.spec, self.options), self._text_language
        if self.spec.traits.finds_language and len(languages) > 1:
            languages = list(self._language.tags)
        for run in runs:
            channel.first_sample = run[-1].start if self._may_overlap else run[-1].end
            text = join(word.text for word in run)
            language = self._language.of_segment(text, languages, overall)
            if language not in self._segment_languages:
                self._segment_languages.add(language)
                self._warnings += missing_rules(language, self.options)
            words = styled(run, language, self.spec, self.options, channel.fillers)
            if words:
                yield TimedSegment(words, None if self._is_guess else language)

    @property
    def _text_language(self) -> str | None:
        """That in which the words are written, and whose rules they follow."""
        return self._language.overall(self.spec, self.options)

    @property
    def _is_guess(self) -> bool:
        return not self.is_typed and self._language.is_guess(self.spec, self.options)

    @property
    def _may_overlap(self) -> bool:
        return self.options.spans == "frames"
