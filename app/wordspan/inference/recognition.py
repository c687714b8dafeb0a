"""The task of recognition, with what may follow it: retiming by a CTC model, and voices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from wordspan.alignment.forced import ForcedAligner
from wordspan.alignment.gaps import Alignment, gaps
from wordspan.audio.windows import Window, quietest_cut
from wordspan.bundles.speaker_models import SpeakerFiles
from wordspan.families.base import Hypothesis
from wordspan.families.spec import ModelSpec
from wordspan.inference import voices
from wordspan.inference.batch import Models
from wordspan.inference.model import Model
from wordspan.options import Options
from wordspan.words.clock import Span
from wordspan.words.refine import Energy, fitted_scorers, refine
from wordspan.words.tokens import Token
from wordspan.words.word import MODEL_RATE, TimedWord, group


@dataclass(frozen=True)
class Recognition:
    model: str
    options: Options
    classes: tuple[int, ...] = ()
    """Ids whose log probabilities are wanted for each frame. All would be 2.9 GB an hour."""
    retimer: str | None = None
    """A CTC model that has the language."""
    speaker_files: SpeakerFiles | None = None
    is_draft: bool = False

    def __call__(self, models: Models, windows: Sequence[Window]) -> list[Hypothesis]:
        model = models[self.model]
        if self.is_draft:
            return model.draft(windows, self.options)
        hypotheses = model.recognize(windows, self.options, self.classes)
        if self.retimer:
            hypotheses = list(map(partial(retime, models[self.retimer]), windows, hypotheses))
        if self.speaker_files:
            describe = partial(_with_phrases, voices.load(self.speaker_files), model.spec)
            hypotheses = list(map(describe, windows, hypotheses))
        return hypotheses


def _with_phrases(
    models: voices.VoiceModels, spec: ModelSpec, window: Window, hypothesis: Hypothesis
) -> Hypothesis:
    words = [word for word in group(hypothesis.tokens)[1] if not word.is_speaker_label]
    energy = Energy.of(window.samples, MODEL_RATE)
    words = refine(words, energy, fitted_scorers(spec.traits.edge_scorers))
    return replace(hypothesis, phrases=models.phrases(window.samples, words))


def retime(ctc: Model, window: Window, hypothesis: Hypothesis) -> Hypothesis:
    """The same tokens, with their text and their probabilities, at the CTC model's frames.

    A word that it can't find keeps its own time, as far as its neighbours allow.
    """
    words, samples = group(hypothesis.tokens)[1], len(window.samples)
    if not words or not hypothesis.language:
        return hypothesis
    spoken = ["" if word.is_speaker_label else word.text for word in words]
    spans = _spans(_aligned(spoken, ctc, window, hypothesis.language), words, samples)
    tokens = [token.within(0, samples) for token in _moved(hypothesis.tokens, spans)]
    return replace(hypothesis, tokens=tokens)


def _aligned(text: Sequence[str], ctc: Model, window: Window, language: str) -> Alignment:
    aligner = ForcedAligner(text, language, ctc.resources.pieces, ctc.spec.frame_samples)
    parts = list(_fitting(Window(0, window.samples), ctc.spec))
    for part, found in zip(parts, ctc.recognize(parts, Options(), aligner.classes), strict=True):
        aligner.add(part, found.tokens, found.log_probs)
    return aligner.align()


def _fitting(window: Window, spec: ModelSpec) -> Iterator[Window]:
    """The other model's windows may be longer than this one's."""
    while len(window.samples) > spec.window_samples:
        longest = min(spec.window_samples, len(window.samples) * 2 // 3)
        cut = quietest_cut(window.samples, longest, spec.frame_samples, spec.audio.sample_rate)
        yield Window(window.start, window.samples[:cut])
        window = Window(window.start + cut, window.samples[cut:])
    yield window


def _spans(placed: Alignment, own: Sequence[TimedWord], samples: int) -> list[Span]:
    words = (new or old for new, old in zip(placed, own, strict=True))
    spans = [(word.start, word.end) for word in words]
    for run, before, after in gaps(placed):
        earliest, latest = before.end if before else 0, after.start if after else samples
        for index in run:
            start, end = (min(max(edge, earliest), latest) for edge in spans[index])
            spans[index], earliest = (start, end), end
    return spans


def _moved(tokens: Sequence[Token], spans: Sequence[Span]) -> Iterator[Token]:
    """A word's tokens share its span evenly. Those between words lie at the end of the last."""
    # With indices for times, a word's span is its run of tokens, the textless ones included.
    _, runs = group(replace(t, start=index, end=index + 1) for index, t in enumerate(tokens))
    done, time = 0, spans[0][0]
    for run, (first, last) in zip(runs, spans, strict=True):
        yield from (replace(token, start=time, end=time) for token in tokens[done : run.start])
        count = run.end - run.start
        for index, token in enumerate(tokens[run.start : run.end]):
            start, end = (first + (last - first) * n // count for n in (index, index + 1))
            yield replace(token, start=start, end=end)
        done, time = run.end, last
    yield from (replace(token, start=time, end=time) for token in tokens[done:])
