"""Getting back the speech that Parakeet drops.

On audio that starts in the middle of speech, the encoder's output often collapses, and no token
comes for the whole window or a stretch of it. No change to the decoding fixes that. Padding does:
so a stretch that holds speech and no words is encoded again, on its own and padded.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, activity
from wordspan.audio.windows import quietest_cut
from wordspan.families.base import Resources, Spec
from wordspan.words.clock import Span
from wordspan.words.tokens import Token

MAX_RETRIES = 6  # For a whole window.
MIN_SPEECH_S = 0.5  # Less than this between words is the end of a long word, or a breath.
MIN_CONFIDENCE = 0.75  # On clatter or a far-off voice, a retry gives words of low confidence.
MIN_LONE_SPEECH_S, MIN_LONE_CONFIDENCE = 0.1, 0.5  # The same, in a window with no words at all.
SPEECH_RANGE_DB = 18.0
MARGIN_S, FADE_S = 0.16, 0.08

Transcribe = Callable[[Floats], list[Token]]


@dataclass(frozen=True)
class Padding:
    """What is put on either side of a stretch."""

    seconds: float
    mirrored: bool

    def around(self, samples: Floats, pad: int, fade: int) -> Floats:
        if self.mirrored:
            return _faded(np.pad(samples, pad, "reflect"), pad)
        return np.pad(_faded(samples, fade), pad)


# The likeliest first. They fail on different clips.
PADDINGS = (Padding(2.0, False), Padding(0.16, False), Padding(0.48, True), Padding(0.48, False))


@dataclass(frozen=True)
class _TokenRun:
    """Tokens that nothing may come between, and the span of those that were spoken."""

    tokens: Sequence[Token]
    start: int
    end: int


def rescue(samples: Floats, transcribe: Transcribe, resources: Resources[Spec]) -> list[Token]:
    """The tokens of a window, with those that only a retry finds put in their places."""
    tokens, rate = transcribe(samples), resources.spec.audio.sample_rate
    words = _token_runs(tokens, resources.vocabulary)
    speech = activity(samples, rate, SPEECH_RANGE_DB)
    least_s = MIN_SPEECH_S if words else MIN_LONE_SPEECH_S
    gaps = _uncovered(words, (0, len(samples)), speech, rate, least_s)
    pending = deque((gap, 0) for gap in gaps)
    found: list[_TokenRun] = []
    for _ in range(MAX_RETRIES):
        if not pending:
            break
        (start, end), attempt = pending.popleft()
        stop, retried = _retry(samples, (start, end), PADDINGS[attempt], transcribe, resources)
        if _confidence(retried) < (MIN_CONFIDENCE if words else MIN_LONE_CONFIDENCE):
            retried = []
        found += retried
        if stop < end:
            pending.append(((stop, end), attempt))
        if attempt + 1 < len(PADDINGS):
            gaps = _uncovered(retried, (start, stop), speech, rate, MIN_SPEECH_S if retried else 0)
            pending += [(gap, attempt + 1) for gap in gaps]
    if not found:
        return tokens
    return [token for word in sorted(words + found, key=lambda w: w.start) for token in word.tokens]


def _retry(
    samples: Floats, gap: Span, padding: Padding, transcribe: Transcribe, resources: Resources[Spec]
) -> tuple[int, list[_TokenRun]]:
    """Decode as much of a stretch as fits in a window. Returns where it stopped, and the words."""
    spec, rate = resources.spec, resources.spec.audio.sample_rate
    frame, (start, end) = spec.frame_samples, gap
    start -= start % frame  # New tokens fall on the same grid of frames as the old.
    pad = min(round(padding.seconds * rate), spec.window_samples // 4) // frame * frame
    if end - start > (room := spec.window_samples - 2 * pad):
        end = start + quietest_cut(samples[start:], room, frame, rate)
    tokens = transcribe(padding.around(samples[start:end], pad, round(FADE_S * rate)))
    # Mirrored audio gives words too. Over silence, a word is only placed a little early.
    words = _token_runs(tokens, resources.vocabulary)
    if padding.mirrored:
        words = [w for w in words if pad <= (w.start + w.end) / 2 < pad + end - start]
    tokens = [token.within(start - pad, end, start) for word in words for token in word.tokens]
    return end, _token_runs(tokens, resources.vocabulary)


def _token_runs(tokens: Sequence[Token], vocabulary: Sequence[str]) -> list[_TokenRun]:
    """Punctuation stays with the run before it."""
    groups: list[list[Token]] = []
    for token in tokens:
        if not groups or vocabulary[token.id].startswith("▁"):
            groups.append([])
        groups[-1].append(token)
    words: list[_TokenRun] = []
    for run in groups:
        if spoken := [token for token in run if _is_spoken(vocabulary[token.id])]:
            words.append(_TokenRun(run, spoken[0].start, spoken[-1].end))
        elif words:
            words[-1] = replace(words[-1], tokens=[*words[-1].tokens, *run])
    return words


def _confidence(words: Sequence[_TokenRun]) -> float:
    log_probs = [token.log_prob for word in words for token in word.tokens]
    return float(np.exp(np.mean(log_probs))) if log_probs else 0.0


def _is_spoken(piece: str) -> bool:
    return any(char.isalnum() for char in piece) and not piece.startswith(("<|", "<unk"))


def _uncovered(
    words: Sequence[_TokenRun], span: Span, speech: NDArray[np.bool_], rate: int, least_s: float
) -> Iterator[Span]:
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
