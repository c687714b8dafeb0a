"""The sink that times a known text in a recording."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby

from wordspan.alignment.forced import ForcedAligner
from wordspan.alignment.gaps import Alignment, place_unspoken, unmatched
from wordspan.alignment.reference import typed_words
from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.formats.reference import Reference
from wordspan.option_set import Use
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.sink import Recognized
from wordspan.text.characters import join
from wordspan.text.language import identify
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words import clock
from wordspan.words.doubts import placed
from wordspan.words.pieces import piece_table
from wordspan.words.refine import Energy, fitted_scorers, refine
from wordspan.words.word import TimedWord

MISSING_RUN_WORDS = 4  # Fewer in a row may just be names that the model doesn't know.
MAX_WARNINGS = 20
MIN_WORD_SAMPLES = 160  # Even punctuation that stands alone needs a span.


def check_can_align(name: str, spec: ModelSpec, options: Options) -> None:
    options.require_use(Use.ALIGNMENT, "an aligned text, which stays as it is typed")
    if not spec.traits.can_align:
        message = f"Aligning needs a CTC model, such as {DEFAULT_MODEL}; {name} is not one."
        raise OptionError(message, "model")


def check_length(spec: ModelSpec, audio: AudioInfo, word_count: int, spoken_count: int) -> None:
    """CTC emits one piece a frame at most, and a spoken word is a piece at least."""
    rate = spec.audio.sample_rate
    first, last = (clock.rescale(sample, audio.sample_rate, rate) for sample in audio.bounds)
    frames = math.ceil((last - first) / spec.frame_samples)
    if spoken_count > frames or word_count > (last - first) // MIN_WORD_SAMPLES:
        raise OptionError(
            f"The text is too long for the audio: {word_count} words can't be said in "
            f"{(last - first) / rate:.1f} s. Check that the two belong together.",
            "text",
        )


class AlignmentSink:
    """Of each window it keeps the emissions and the energy, but not the audio."""

    holds_words = True

    def __init__(self, bundle: Bundle, options: Options, reference: Reference) -> None:
        spec = bundle.spec
        self.language = options.language or identify(reference.text, spec.languages)
        language = self.language or "en"
        pieces = piece_table(bundle.read_vocabulary(), spec.decode.vocab)
        words = typed_words(reference.text, language)
        self._aligner = ForcedAligner(words, language, pieces, spec.frame_samples)
        self._spec, self._spans, self._words = spec, options.spans, self._aligner.words
        self._windows: list[tuple[range, Energy]] = []
        self._turns, self._has_labels = reference.turns, reference.has_labels
        self.classes = self._aligner.classes

    def add(self, window: Window, hypothesis: Hypothesis) -> Recognized:
        rate = self._spec.audio.sample_rate
        self._aligner.add(window, hypothesis.tokens, hypothesis.log_probs)
        self._windows.append((range(window.start, window.end), Energy.of(window.samples, rate)))
        return Recognized.after(window, hypothesis)

    def finish(self, audio: AudioInfo) -> list[Recognized]:
        rates = audio.sample_rate, self._spec.audio.sample_rate
        samples = clock.rescale(audio.bounds[1], *rates)
        spoken_count = sum(bool(word.spellings) for word in self._words)
        check_length(self._spec, audio, len(self._words), spoken_count)
        placed = self._aligner.align()
        if self._spans == "refined":
            placed = self._refined(placed)
        words = place_unspoken(self._words, placed, samples, self._spec.frame_samples)
        warnings = [TranscriptWarning(Kind.SPEAKER_LABELS)] if self._has_labels else []
        warnings += self._unheard(words)
        return [Recognized(list(self._with_speakers(words)), warnings=warnings)]

    def _with_speakers(self, words: Sequence[TimedWord]) -> Iterator[TimedWord]:
        chars = 0
        for word in words:
            count = bisect_right(self._turns, chars, key=lambda turn: turn[0])
            chars += len(word.text)
            if count:
                word = replace(word, speaker=self._turns[count - 1][1], speaker_confidence=1.0)
            yield word

    def _refined(self, placed: Alignment) -> Alignment:
        """Speech that is not in the text is refined too, so that no word spreads over it."""
        words = [*filter(None, placed), *unmatched(self._aligner.greedy, placed)]
        words.sort(key=lambda word: word.start)
        starts = [word.start for word in words]
        scorers = fitted_scorers(self._spec.traits.edge_scorers)
        refined, covered = {}, 0
        for window, energy in self._windows:
            inside = words[bisect_left(starts, window.start) : bisect_left(starts, window.stop)]
            moved = refine([word.shifted(-window.start) for word in inside], energy, scorers)
            # Where two windows overlap, each is trusted up to the middle.
            seam = (window.start + covered) // 2
            covered = window.stop
            for old, new in zip(inside, moved, strict=True):
                if old.start >= seam:
                    refined[old] = new.shifted(window.start)
        return [word and refined.get(word, word) for word in placed]

    def _unheard(self, words: Sequence[TimedWord]) -> Iterator[TranscriptWarning]:
        spoken = (word for word, typed in zip(words, self._words, strict=True) if typed.spellings)
        runs = (list(run) for is_unheard, run in groupby(spoken, _is_unheard) if is_unheard)
        long_runs = [run for run in runs if len(run) >= min(MISSING_RUN_WORDS, len(words))]
        for run in long_runs[:MAX_WARNINGS]:
            opening = join(word.text for word in run[:MISSING_RUN_WORDS])
            yield _warning(Kind.UNHEARD_TEXT, run, opening=opening)
        rest = list(chain.from_iterable(long_runs[MAX_WARNINGS:]))
        if rest:
            yield _warning(Kind.MORE_UNHEARD_TEXT, rest)


def _is_unheard(word: TimedWord) -> bool:
    return word.confidence == 0


def _warning(kind: Kind, words: Sequence[TimedWord], **facts: str) -> TranscriptWarning:
    warning = TranscriptWarning(kind, facts={"count": len(words), **facts})
    return placed(warning, (words[0].start, words[-1].end), channel=None)
