"""Joins the results of a recording's windows with its known text."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from wordspan.assembler import Assembler
from wordspan.audio.reader import Summary
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.catalogue import DEFAULT_MODEL
from wordspan.bundles.model import WindowResult
from wordspan.bundles.vocabulary import read_vocabulary
from wordspan.errors import OptionError
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.track import listen
from wordspan.words import clock
from wordspan.words.alignment.alphabet import Alphabet, Emissions
from wordspan.words.alignment.forced import force_align
from wordspan.words.alignment.gaps import tuck_in_unsaid, unclaimed
from wordspan.words.alignment.script import tidy_text, typed_words, written
from wordspan.words.characters import join
from wordspan.words.edges import Sound
from wordspan.words.grouping import Heard, group
from wordspan.words.language import identify
from wordspan.words.refine import fitted_scorers, refine
from wordspan.words.spelling import spell
from wordspan.words.transcript import Transcript

MISSING_RUN_WORDS = 4  # Fewer in a row may just be names that the model doesn't know.
MAX_WARNINGS = 20
MIN_WORD_SAMPLES = 160  # Even a mark that stands alone needs a span.


def can_align(spec: ModelSpec) -> bool:
    return spec.decode.pipeline == "ctc"


def check_can_align(name: str, spec: ModelSpec) -> None:
    if not can_align(spec):
        message = f"Aligning needs a CTC model, such as {DEFAULT_MODEL}; {name} is not one."
        raise OptionError(message, "model")


@dataclass(frozen=True)
class _Listened:
    """What is kept of a window's audio, for refining spans."""

    start: int
    end: int
    sound: Sound


class Aligner:
    """Takes the windows in order, each heard with `classes`, and keeps none of their audio."""

    def __init__(self, bundle: Bundle, options: Options, text: str) -> None:
        self._name, self._spec = bundle.name, bundle.manifest
        check_can_align(self._name, self._spec)
        self._text = tidy_text(text)
        language = options.language or identify(self._text, self._spec.languages)
        self.options, self._language = replace(options, language=language), language or "en"
        self._words = written(typed_words(self._text, self._language), self._language)
        vocabulary = read_vocabulary(bundle.folder / self._spec.artifacts.host.tokenizer)
        self._alphabet = Alphabet(self._words, spell(vocabulary, self._spec.decode.vocab))
        self.classes = self._alphabet.classes
        self._emissions: list[Emissions] = []
        self._heard: list[Heard] = []
        self._windows: list[_Listened] = []

    def add(self, window: Window, result: WindowResult) -> None:
        assert result.log_probs is not None
        frame = self._spec.frame_samples
        emissions = self._alphabet.emissions(result.log_probs, window.start, frame)
        seam = window.start
        if self._windows and window.start < self._windows[-1].end:
            earlier = self._emissions[-1]
            seam = _seam(earlier, emissions, window.start)
            self._emissions[-1] = earlier[: bisect_left(earlier.starts, seam)]
            while self._heard and self._heard[-1].start >= seam:
                self._heard.pop()
        self._emissions.append(emissions[bisect_left(emissions.starts, seam) :])
        heard = (word.shifted(window.start) for word in group(result.tokens)[1])
        covered = max(seam, self._heard[-1].end if self._heard else 0)
        self._heard += [word for word in heard if word.start >= covered]
        sound = listen(window.samples, self._spec.audio.sample_rate)
        self._windows.append(_Listened(window.start, window.end, sound))

    def finish(self, summary: Summary) -> Transcript:
        samples = clock.rescale(summary.samples, summary.sample_rate, self._spec.audio.sample_rate)
        self._check_length(samples)
        placed: Sequence[Heard | None] = [None] * len(self._words)
        if self._emissions:
            emissions = Emissions.joined(self._emissions)
            placed = force_align(
                self._words, self._alphabet, emissions, self._heard, self._language
            )
        if self.options.spans == "refined":
            placed = self._refined(placed)
        words = tuck_in_unsaid(self._words, placed, samples, self._spec.frame_samples)
        assembler = Assembler(self._name, self._spec, self.options)
        assembler.add_placed(words)
        warnings = (*summary.warnings, *self._missing(words))
        return replace(assembler.finish(summary), text=self._text, warnings=warnings)

    def _check_length(self, samples: int) -> None:
        """CTC emits one piece a frame at most, and a word is a piece at least."""
        count = sum(bool(word.spellings) for word in self._words)
        most = -(-samples // self._spec.frame_samples)
        if count > most or len(self._words) > samples // MIN_WORD_SAMPLES:
            seconds = samples / self._spec.audio.sample_rate
            raise OptionError(
                f"The text is too long for the audio: {len(self._words)} words can't be said in "
                f"{seconds:.1f} s. Check that the two belong together.",
                "text",
            )

    def _refined(self, placed: Sequence[Heard | None]) -> list[Heard | None]:
        """Speech that is not in the text is refined too, so that no word spreads over it."""
        said = [word for word in placed if word]
        words = sorted([*said, *unclaimed(self._heard, placed)], key=lambda word: word.start)
        starts, scorers = [word.start for word in words], fitted_scorers("ctc")
        refined, covered = {}, 0
        for window in self._windows:
            inside = words[bisect_left(starts, window.start) : bisect_left(starts, window.end)]
            moved = refine([word.shifted(-window.start) for word in inside], window.sound, scorers)
            # Where two windows overlap, each is trusted up to the middle.
            seam, covered = (window.start + covered) // 2, window.end
            for old, new in zip(inside, moved, strict=True):
                if old.start >= seam:
                    refined[old] = new.shifted(window.start)
        return [word and refined.get(word, word) for word in placed]

    def _missing(self, words: Sequence[Heard]) -> Iterator[str]:
        spoken = (w for w, typed in zip(words, self._words, strict=True) if typed.spellings)
        runs = [list(run) for sure, run in groupby(spoken, lambda w: w.confidence > 0) if not sure]
        runs = [run for run in runs if len(run) >= min(MISSING_RUN_WORDS, len(words))]
        for run in runs[:MAX_WARNINGS]:
            opening = join(word.text for word in run[:MISSING_RUN_WORDS])
            at_s = run[0].start / self._spec.audio.sample_rate
            yield f"Near {at_s:.1f} s, {len(run)} words of the text were not heard: {opening}…"
        if more := runs[MAX_WARNINGS:]:
            yield f"Later, {sum(map(len, more))} more words of the text were not heard."


def _seam(earlier: Emissions, later: Emissions, start: int) -> int:
    """Where to change to the window that begins at `start`: at a lull in mid-overlap."""
    tail = earlier[bisect_left(earlier.starts, start) :]
    shared = min(len(tail), len(later))
    silence = tail[:shared].silence * later[:shared].silence
    frames = sorted(range(shared // 4 + 1, shared - shared // 4), key=lambda i: abs(i - shared / 2))
    quietest = max(frames, key=lambda i: round(silence[i - 1] + silence[i], 1), default=0)
    return start + quietest * later.frame_samples
