"""The sink that makes a recording's transcript."""

from collections import Counter
from functools import partial

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.pipeline.language import possible_languages
from wordspan.pipeline.sink import Recognized
from wordspan.words.punctuation import SentenceRules
from wordspan.words.refine import fitted_scorers
from wordspan.words.stitching import Stitcher


class TranscriptSink:
    classes: tuple[int, ...] = ()
    holds_words = False

    def __init__(self, spec: ModelSpec, options: Options) -> None:
        self._new_stitcher = partial(new_stitcher, spec, options)
        self._stitchers: dict[int | None, Stitcher] = {}
        self._given = Counter[int | None]()
        """How many words of each channel. A stitcher keeps them, to judge capitals at a cut."""

    def add(self, window: Window, hypothesis: Hypothesis) -> Recognized:
        if window.channel not in self._stitchers:
            self._stitchers[window.channel] = self._new_stitcher(hypothesis)
        stitcher = self._stitchers[window.channel]
        stitcher.add(window, hypothesis.tokens, hypothesis.next_word)
        words = stitcher.words[self._given[window.channel] : stitcher.stable_count]
        self._given[window.channel] += len(words)
        return Recognized.after(window, hypothesis, words)

    def finish(self, audio: AudioInfo) -> list[Recognized]:
        return [
            Recognized(stitcher.words[self._given[channel] :], channel)
            for channel, stitcher in self._stitchers.items()
        ]


def new_stitcher(
    spec: ModelSpec, options: Options, first: Hypothesis, before: str | None = None
) -> Stitcher:
    is_refined = options.spans == "refined" and options.task != "translate"
    scorers = fitted_scorers(spec.traits.edge_scorers) if is_refined else None
    typed = frozenset(word for keyword in options.keywords for word in keyword.split())
    rules = SentenceRules(possible_languages(spec, options), typed, first.is_cased)
    return Stitcher(spec.frame_samples, scorers, rules, before)
