"""Getting back the speech that Parakeet drops.

On audio that starts in the middle of speech, the encoder's output often collapses, and no token
comes for the whole window or a stretch of it. No change to the decoding mends that. Other edges
do: so a stretch that holds speech and no words is encoded again, on its own, between new edges.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S
from wordspan.audio.speech import activity
from wordspan.audio.windows import quietest_cut
from wordspan.families.base import Parts
from wordspan.words.tokens import Token

MAX_RETRIES = 6  # For a whole window.
MIN_SPEECH_S = 0.5  # Less than this between words is the end of a long word, or a breath.
MIN_CONFIDENCE = 0.75  # Pressed on clatter or a far-off voice, the model guesses, and shows it.
MIN_LONE_SPEECH_S, MIN_LONE_CONFIDENCE = 0.1, 0.5  # The same, in a window with no words at all.
SPEECH_RANGE_DB = 18.0
MARGIN_S = 0.16
FADE_S = 0.08


@dataclass(frozen=True)
class Edges:
    """What is put on either side of a stretch."""

    seconds: float
    mirrored: bool

    def around(self, samples: Floats, pad: int, fade: int) -> Floats:
        if self.mirrored:
            return _faded(np.pad(samples, pad, "reflect"), pad)
        return np.pad(_faded(samples, fade), pad)


# The likeliest first. They fail on different clips.
EDGES = (Edges(2.0, False), Edges(0.16, False), Edges(0.48, True), Edges(0.48, False))


@dataclass(frozen=True)
class _Word:
    tokens: Sequence[Token]
    start: int
    end: int


def rescue(
    samples: Floats, transcribe: Callable[[Floats], list[Token]], parts: Parts
) -> list[Token]:
    """The tokens of a window, with those that only a retry finds put in their places."""
    tokens, rate = transcribe(samples), parts.spec.audio.sample_rate
    words = _words(tokens, parts.vocabulary)
    speech = activity(samples, rate, SPEECH_RANGE_DB)
    least_s = MIN_SPEECH_S if words else MIN_LONE_SPEECH_S
    pending = deque((gap, 0) for gap in _unheard(words, (0, len(samples)), speech, rate, least_s))
    found: list[_Word] = []
    for _ in range(MAX_RETRIES):
        if not pending:
            break
        (start, end), attempt = pending.popleft()
        stop, heard = _retry(samples, start, end, EDGES[attempt], transcribe, parts)
        if _confidence(heard) < (MIN_CONFIDENCE if words else MIN_LONE_CONFIDENCE):
            heard = []
        found += heard
        if stop < end:
            pending.append(((stop, end), attempt))
        if attempt + 1 < len(EDGES):
            gaps = _unheard(heard, (start, stop), speech, rate, MIN_SPEECH_S if heard else 0)
            pending += [(gap, attempt + 1) for gap in gaps]
    if not found:
        return tokens
    return [token for word in sorted(words + found, key=lambda w: w.start) for token in word.tokens]


def _retry(
    samples: Floats,
    start: int,
    end: int,
    edges: Edges,
    transcribe: Callable[[Floats], list[Token]],
    parts: Parts,
) -> tuple[int, list[_Word]]:
    """Hear as much of a stretch as fits in a window. Returns where it stopped, and the words."""
    spec, rate = parts.spec, parts.spec.audio.sample_rate
    frame = spec.frame_samples
    start -= start % frame  # New tokens fall on the same grid of frames as the old.
    pad = min(round(edges.seconds * rate), spec.window_samples // 4) // frame * frame
    if end - start > (room := spec.window_samples - 2 * pad):
        end = start + quietest_cut(samples[start:], room, frame, rate)
    tokens = transcribe(edges.around(samples[start:end], pad, round(FADE_S * rate)))
    # Mirrored audio is heard as words too. Over silence, a word is only placed a little early.
    words = _words(tokens, parts.vocabulary)
    real = [
        w for w in words if not edges.mirrored or pad <= (w.start + w.end) / 2 < pad + end - start
    ]
    return end, _words(
        [token.within(start - pad, end, start) for word in real for token in word.tokens],
        parts.vocabulary,
    )


def _words(tokens: Sequence[Token], vocabulary: Sequence[str]) -> list[_Word]:
    """Tokens in runs that nothing may come between. Punctuation stays with the run before it."""
    runs: list[list[Token]] = []
    for token in tokens:
        if not runs or vocabulary[token.id].startswith("▁"):
            runs.append([])
        runs[-1].append(token)
    words: list[_Word] = []
    for run in runs:
        if said := [token for token in run if _is_said(vocabulary[token.id])]:
            words.append(_Word(run, said[0].start, said[-1].end))
        elif words:
            words[-1] = replace(words[-1], tokens=[*words[-1].tokens, *run])
    return words


def _confidence(words: Sequence[_Word]) -> float:
    log_probs = [token.log_prob for word in words for token in word.tokens]
    return float(np.exp(np.mean(log_probs))) if log_probs else 0.0


def _is_said(piece: str) -> bool:
    return any(char.isalnum() for char in piece) and not piece.startswith(("<|", "<unk"))


def _unheard(
    words: Sequence[_Word],
    span: tuple[int, int],
    speech: NDArray[np.bool_],
    rate: int,
    least_s: float,
) -> Iterator[tuple[int, int]]:
    """The stretches of `span` that hold speech and none of `words`."""
    step, margin = round(STEP_S * rate), round(MARGIN_S * rate)
    starts = [span[0], *(word.end for word in words)]
    ends = [*(word.start for word in words), span[1]]
    for start, end in zip(starts, ends, strict=True):
        spoken = start + step * np.flatnonzero(speech[start // step : end // step])
        if len(spoken) * STEP_S > least_s:
            yield max(int(spoken[0]) - margin, start), min(int(spoken[-1]) + margin, end)


def _faded(samples: Floats, count: int) -> Floats:
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    return np.asarray(samples * np.minimum(from_edge / count, 1) ** 2, np.float32)
