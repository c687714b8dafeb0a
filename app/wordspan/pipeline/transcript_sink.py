"""The sink that makes a recording's transcript."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.pipeline.result import Progress
from wordspan.warnings import TranscriptWarning
from wordspan.words.clock import Span
from wordspan.words.doubts import doubts
from wordspan.words.punctuation import SentenceRules
from wordspan.words.refine import fitted_scorers
from wordspan.words.stitching import Stitcher
from wordspan.words.word import TimedWord


class TranscriptSink:
    classes: tuple[int, ...] = ()

    def __init__(self, spec: ModelSpec, options: Options) -> None:
        self._rate, self._languages = spec.audio.sample_rate, possible_languages(spec, options)
        self._new_stitcher = partial(new_stitcher, spec, options)
        self._channels: dict[int | None, Stitcher] = {}
        self._missed = defaultdict[int | None, list[Span]](list)
        self._reported = Counter[int | None]()
        self.warnings: list[TranscriptWarning] = []

    def add(self, window: Window, hypothesis: Hypothesis) -> Progress:
        if window.channel not in self._channels:
            self._channels[window.channel] = self._new_stitcher(hypothesis)
        stitcher, first = self._channels[window.channel], self._reported[window.channel]
        stitcher.add(window, hypothesis.tokens, hypothesis.next_word)
        self.warnings += hypothesis.warnings
        self._missed[window.channel] += hypothesis.missed_from(window.start)
        last = self._reported[window.channel] = max(stitcher.stable_count, first)
        return Progress(window.end / self._rate, words=stitcher.words[first:last])

    def finish(self, audio: AudioInfo) -> list[Sequence[TimedWord]]:
        for channel, stitcher in self._channels.items():
            self.warnings += doubts(stitcher.words, self._missed[channel], self._languages, channel)
        return [stitcher.words for stitcher in self._channels.values()]


def possible_languages(spec: ModelSpec, options: Options) -> Sequence[str]:
    if prompted := spec.prompt_language(options.language):
        return [prompted]
    return sorted(options.possible_languages) or spec.languages


def new_stitcher(
    spec: ModelSpec, options: Options, first: Hypothesis, before: str | None = None
) -> Stitcher:
    scorers = fitted_scorers(spec.traits.edge_scorers) if options.spans == "refined" else None
    typed = frozenset(word for keyword in options.keywords for word in keyword.split())
    rules = SentenceRules(possible_languages(spec, options), typed, first.is_cased)
    return Stitcher(spec.frame_samples, scorers, rules, before)
