"""Timing another model's words with a CTC model, which knows far better when each was said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wordspan.audio.windows import Window, quietest_cut
from wordspan.bundles.model import Job, Model, WindowResult
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.words.alignment.alphabet import Alphabet, Emissions
from wordspan.words.alignment.forced import force_align
from wordspan.words.alignment.gaps import gaps
from wordspan.words.alignment.script import written
from wordspan.words.clock import Span
from wordspan.words.grouping import Heard, group
from wordspan.words.spelling import spell
from wordspan.words.tokens import Token, is_speaker_mark


def retime(ctc: Model, window: Window, result: WindowResult, language: str) -> WindowResult:
    """The same tokens, with their text and their probabilities, at the CTC model's frames.

    A word that it can't find keeps its own time, as far as its neighbours allow. Where it lacks
    the language, nothing changes.
    """
    # Grouped with their indices for times, the words say which tokens they are made of.
    runs = group(replace(t, start=index, end=index + 1) for index, t in enumerate(result.tokens))[1]
    if not runs or language not in ctc.manifest.languages:
        return result
    said = ["" if is_speaker_mark(run.text) else run.text for run in runs]
    placed = _aligned(said, ctc, window, language)
    spans = _spans(placed, group(result.tokens)[1], len(window.samples))
    tokens = _moved(result.tokens, runs, spans)
    return replace(result, tokens=tuple(token.within(0, len(window.samples)) for token in tokens))


def _aligned(text: Sequence[str], ctc: Model, window: Window, language: str) -> list[Heard | None]:
    spec, words = ctc.manifest, written(text, language)
    alphabet = Alphabet(words, spell(ctc.parts.vocabulary, spec.decode.vocab))
    parts = tuple(_fitting(Window(0, window.samples), spec))
    emissions, heard = [], []
    results = ctc.run(Job(ctc.name, Options(), parts, alphabet.classes))
    for part, result in zip(parts, results, strict=True):
        assert result.log_probs is not None
        emissions.append(alphabet.emissions(result.log_probs, part.start, spec.frame_samples))
        heard += [word.shifted(part.start) for word in group(result.tokens)[1]]
    return force_align(words, alphabet, Emissions.joined(emissions), heard, language)


def _fitting(window: Window, spec: ModelSpec) -> Iterator[Window]:
    """The other model's windows may be longer than this one's."""
    while len(window.samples) > spec.window_samples:
        longest = min(spec.window_samples, len(window.samples) * 2 // 3)
        cut = quietest_cut(window.samples, longest, spec.frame_samples, spec.audio.sample_rate)
        yield Window(window.start, window.samples[:cut])
        window = Window(window.start + cut, window.samples[cut:])
    yield window


def _spans(placed: Sequence[Heard | None], own: Sequence[Heard], samples: int) -> list[Span]:
    spans = [
        (word.start, word.end)
        for word in (new or old for new, old in zip(placed, own, strict=True))
    ]
    for run, before, after in gaps(placed):
        earliest, latest = before.end if before else 0, after.start if after else samples
        for index in run:
            start, end = (min(max(edge, earliest), latest) for edge in spans[index])
            spans[index], earliest = (start, end), end
    return spans


def _moved(
    tokens: Sequence[Token], runs: Sequence[Heard], spans: Sequence[Span]
) -> Iterator[Token]:
    """A word's tokens share its span evenly. Those between words lie at the end of the last."""
    done, time = 0, spans[0][0]
    for run, (first, last) in zip(runs, spans, strict=True):
        yield from (replace(token, start=time, end=time) for token in tokens[done : run.start])
        count = run.end - run.start
        for index, token in enumerate(tokens[run.start : run.end]):
            start, end = (first + (last - first) * n // count for n in (index, index + 1))
            yield replace(token, start=start, end=end)
        done, time = run.end, last
    yield from (replace(token, start=time, end=time) for token in tokens[done:])
