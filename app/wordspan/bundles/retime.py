"""Timing another model's words with a CTC model, which knows far better when each was said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wordspan.audio.windows import Window
from wordspan.bundles.model import Job, Model, WindowResult
from wordspan.options import Options
from wordspan.words.alignment.alphabet import Alphabet
from wordspan.words.alignment.forced import force_align
from wordspan.words.alignment.gaps import tuck_in_unsaid
from wordspan.words.alignment.script import written
from wordspan.words.grouping import Heard, group
from wordspan.words.spelling import spell
from wordspan.words.tokens import Token

LEAST_FOUND = 0.5


def retime(ctc: Model, window: Window, result: WindowResult, language: str) -> WindowResult:
    """The same tokens, with their text and their probabilities, at the CTC model's frames.

    Where that model lacks the language, or finds too few of the words, nothing changes.
    """
    spec = ctc.manifest
    # Grouped with their indices for times, the words say which tokens they are made of.
    numbered = (replace(token, start=i, end=i + 1) for i, token in enumerate(result.tokens))
    runs = group(numbered)[1]
    if not runs or language not in spec.languages:
        return result
    words = written((run.text for run in runs), language)
    alphabet = Alphabet(words, spell(ctc.parts.vocabulary, spec.decode.vocab))
    [heard] = ctc.run(Job(ctc.name, Options(), (window,), alphabet.classes))
    assert heard.log_probs is not None
    emissions = alphabet.emissions(heard.log_probs, 0, spec.frame_samples)
    placed = force_align(words, alphabet, emissions, group(heard.tokens)[1], language)
    if sum(word is not None for word in placed) < LEAST_FOUND * len(placed):
        return result
    spans = tuck_in_unsaid(words, placed, len(window.samples), spec.frame_samples)
    tokens = _moved(result.tokens, runs, spans)
    return replace(result, tokens=tuple(token.within(0, len(window.samples)) for token in tokens))


def _moved(
    tokens: Sequence[Token], runs: Sequence[Heard], spans: Sequence[Heard]
) -> Iterator[Token]:
    """A word's tokens share its span evenly. Those between words lie at the end of the last."""
    done, time = 0, spans[0].start
    for run, span in zip(runs, spans, strict=True):
        yield from (replace(token, start=time, end=time) for token in tokens[done : run.start])
        count, length = run.end - run.start, span.end - span.start
        for index, token in enumerate(tokens[run.start : run.end]):
            start, end = (span.start + length * n // count for n in (index, index + 1))
            yield replace(token, start=start, end=end)
        done, time = run.end, span.end
    yield from (replace(token, start=time, end=time) for token in tokens[done:])
