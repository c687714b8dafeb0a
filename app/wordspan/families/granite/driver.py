"""Granite's driver: one pass of the encoder, then greedy CTC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import decibels, power
from wordspan.families.base import Hypothesis, Resources, encode
from wordspan.families.granite.features import features
from wordspan.families.granite.spec import GraniteSpec
from wordspan.keywords.spotting import spot
from wordspan.keywords.tree import KeywordTree, keyword_tree
from wordspan.options import Options
from wordspan.words.tokens import Token, log_probability

# Granite misrecognises audio that is cut tightly, so that is padded with silence.
SHORT_S, PADDING_S = 1.5, 0.96  # A clip this short gets this much on both sides.
TAIL_S = 0.16  # Without it, a word that runs to the audio's end is often lost.
LAST_STEPS, SPEECH_DB = 10, 30.0  # Speech runs to the end if these steps come this near the peak.
FADE_S = 0.03  # A hard cut against silence is a click, which sounds like a consonant.


@dataclass(frozen=True)
class CtcDriver:
    resources: Resources[GraniteSpec]

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        keywords = keyword_tree(options.keywords, options.language)
        costs = self.resources.costs(options)
        return [self._decode(samples, keywords, costs, classes) for samples in windows]

    def log_probs(self, samples: Floats) -> Floats:
        """`[frames, vocab]`. Audio shorter than a frame has none."""
        spec = self.resources.spec
        mel = features(samples, spec.audio)
        frames = len(mel) // spec.subsampling
        if not frames:
            return np.zeros((0, spec.decode.vocab), np.float32)
        return encode(self.resources.sessions["encoder"], mel, frames, spec.subsampling)

    def _decode(
        self,
        samples: Floats,
        tree: KeywordTree | None,
        costs: Floats | None,
        classes: Sequence[int],
    ) -> Hypothesis:
        spec = self.resources.spec
        frame = spec.frame_samples
        before, after = _padding_frames(samples, spec)
        log_probs = self.log_probs(_padded(samples, before, after, spec))
        best = log_probs.argmax(axis=1)
        if costs is not None:
            foreign = np.flatnonzero(costs[best])
            best[foreign] = (log_probs[foreign] - costs).argmax(axis=1)
        if tree:
            best = spot(log_probs, best, tree, self.resources.pieces)
        probabilities = np.exp(log_probs[np.arange(len(best)), best])
        tokens = collapse(best.tolist(), probabilities.tolist(), spec.decode.blank_token_id, frame)
        tokens = [self._with_style(token, log_probs) for token in tokens]
        return Hypothesis(
            [token.within(-before * frame, len(samples)) for token in tokens],
            log_probs=log_probs[before : len(best) - after, list(classes)] if classes else None,
        )

    def _with_style(self, token: Token, log_probs: Floats) -> Token:
        """On all but a token's surest frame, a blank would have given the same text too."""
        spec = self.resources.spec
        rows = log_probs[token.start // spec.frame_samples : token.end // spec.frame_samples]
        own = rows[:, token.id]
        alike = own + [self.resources.style_nats(row, token.id) for row in rows]
        blanks = np.where(
            np.arange(len(rows)) == alike.argmax(), -np.inf, rows[:, spec.decode.blank_token_id]
        )
        return replace(token, style_nats=float((np.logaddexp(alike, blanks) - own).sum()))


def collapse(
    classes: Sequence[int], probabilities: Sequence[float], blank: int, frame_samples: int
) -> list[Token]:
    """One token for each run of frames whose best class is the same, and not blank."""
    if len(classes) != len(probabilities):
        raise ValueError(f"{len(classes)} ids came with {len(probabilities)} probabilities")
    tokens, end = [], 0
    for best, run in groupby(classes):
        start, end = end, end + len(list(run))
        if best != blank:
            log_prob = sum(map(log_probability, probabilities[start:end]))
            span = start * frame_samples, end * frame_samples
            tokens.append(Token(best, *span, log_prob, end - start))
    return tokens


def _padding_frames(samples: Floats, spec: GraniteSpec) -> tuple[int, int]:
    """Before and after, as far as the longest window has room."""
    rate, frame = spec.audio.sample_rate, spec.frame_samples
    room = max(spec.window_samples - len(samples), 0)
    if is_short(samples, rate):
        frames = min(round(PADDING_S * rate), room // 2) // frame
        return frames, frames
    if ends_in_speech(samples, rate):
        return 0, min(round(TAIL_S * rate), room) // frame
    return 0, 0


def is_short(samples: Floats, sample_rate: int) -> bool:
    return 0 < len(samples) < SHORT_S * sample_rate


def ends_in_speech(samples: Floats, sample_rate: int) -> bool:
    level_db = decibels(power(samples, sample_rate))
    return len(level_db) > 0 and bool(level_db[-LAST_STEPS:].max() > level_db.max() - SPEECH_DB)


def _padded(samples: Floats, before: int, after: int, spec: GraniteSpec) -> Floats:
    if not after:
        return samples
    position = np.arange(len(samples), dtype=np.float32)
    gain = np.minimum(position / (FADE_S * spec.audio.sample_rate), 1)
    faded = (samples - samples.mean()) * gain[::-1] * (gain if before else 1)
    return np.pad(faded, (before * spec.frame_samples, after * spec.frame_samples))
