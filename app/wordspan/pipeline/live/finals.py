"""When a live stream's finished words go out, and what a partial shows until then."""

from collections.abc import Sequence

from wordspan.pipeline.finisher import Finisher, words_of
from wordspan.pipeline.live.events import Final
from wordspan.pipeline.live.passes import Pass
from wordspan.pipeline.live.sink import StreamConfig
from wordspan.speakers.live import LiveDiarizer
from wordspan.words import clock
from wordspan.words.word import MODEL_RATE, TimedWord

FINAL_S = 10.0  # In a turn that goes on, words are held back until they cover this much.


class Finals:
    """A stream's finisher, and the words that it has finished since the last final."""

    def __init__(self, config: StreamConfig) -> None:
        self._finisher = Finisher(config.bundle.spec, config.options, longest_segment_s=FINAL_S)
        self._rate = config.pcm.sample_rate  # As in a file, the first rate counts.
        self._words: list[TimedWord] = []
        self._diarizer: LiveDiarizer | None = None

    @property
    def language(self) -> str | None:
        """Of the open turn."""
        return self._finisher.language

    @property
    def is_due(self) -> bool:
        if not self._words:
            return False
        last = (self._finisher.open_words or self._words)[-1]
        return last.end / last.sample_rate - self._words[0].start / self._rate >= FINAL_S

    def add(self, settled: Pass, config: StreamConfig) -> None:
        self._finisher.spec, self._finisher.options = config.bundle.spec, config.options
        if config.options.wants_speakers:
            self._diarizer = self._diarizer or LiveDiarizer(config.options, config.known_voices)
            for window, phrases in settled.phrases:
                self._diarizer.add(window, phrases)
        for recognized in settled.recognized:
            self._words += words_of(self._finisher.add(recognized, self._rate))

    def flush(self, settled: Pass, sent_s: float) -> None:
        """Finishes every word so far, those that the sink holds included."""
        rest = [settled.sink.end_turn()]
        finished = self._finisher.flush(self._rate, self._last_sample(settled, sent_s), rest)
        self._words += words_of(finished)

    def take(self, *, ends_turn: bool = False) -> Final:
        words, self._words = self._words, []
        labelled = self._diarizer.label(words) if self._diarizer else words
        return Final(labelled, self._finisher.take_warnings(), ends_turn)

    def partial(self, draft: Pass, sent_s: float) -> Sequence[TimedWord]:
        """All that follows the last final."""
        last_sample = self._last_sample(draft, sent_s)
        drafted = self._finisher.preview(self._rate, last_sample, draft.with_held_words)
        return [*self._words, *words_of(drafted)]

    def start_turn(self) -> None:
        """Drops what has not been taken."""
        self._words = []
        self._finisher.start_turn()

    def _last_sample(self, latest: Pass, sent_s: float) -> int:
        """Resampling may round a window's end up."""
        return min(clock.rescale(latest.end, MODEL_RATE, self._rate), round(sent_s * self._rate))
