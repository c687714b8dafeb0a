"""Granite's driver: one pass of the encoder, then greedy CTC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import decibels, power
from wordspan.families.base import Hypothesis, Resources, encode
from wordspan.families.granite.features import features
from wordspan.families.granite.omissions import charge_omissions
from wordspan.families.granite.spec import GraniteSpec
from wordspan.keywords.spotting import spot
from wordspan.keywords.tree import KeywordTree, keyword_tree
from wordspan.options import Options
from wordspan.words.tokens import Token, log_probability

TAIL_S = 0.16  # Of silence. Without it, a word that runs to the audio's end is often lost.
LEAD_S = 0.32  # For aligning. Where audio starts in mid-speech, the first words come late.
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
        tail = _tail_frames(samples, spec)
        lead = _lead_frames(samples, tail, spec) if classes else 0
        log_probs = self.log_probs(_padded(samples, lead, tail, spec))
        best = log_probs.argmax(axis=1)
        if costs is not None:
            foreign = np.flatnonzero(costs[best])
            best[foreign] = (log_probs[foreign] - costs).argmax(axis=1)
        greedy = best
        if tree:
            best = spot(log_probs, greedy, tree, self.resources.pieces)
        probabilities = np.exp(log_probs[np.arange(len(best)), best])
        tokens = collapse(best.tolist(), probabilities.tolist(), spec.decode.blank_token_id, frame)
        tokens = [self._with_style(token, log_probs) for token in tokens]
        for index in np.flatnonzero((best != greedy) & (best == spec.decode.blank_token_id)):
            _charge_nearest(tokens, int(index) * frame, log_probability(probabilities[index]))
        charge_omissions(tokens, log_probs, best, self.resources.pieces, frame)
        return Hypothesis(
            [token.within(-lead * frame, len(samples)) for token in tokens],
            log_probs=log_probs[lead : len(best) - tail, list(classes)] if classes else None,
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


def _charge_nearest(tokens: list[Token], sample: int, log_prob: float) -> None:
    """A keyword that leaves a sound out is as unsure as the blank that it put in its place."""
    distances = [max(token.start - sample, sample - token.end) for token in tokens]
    index = distances.index(min(distances))
    token = tokens[index]
    tokens[index] = replace(token, log_prob=token.log_prob + log_prob, count=token.count + 1)


def _tail_frames(samples: Floats, spec: GraniteSpec) -> int:
    """As far as the longest window has room."""
    rate = spec.audio.sample_rate
    if not ends_in_speech(samples, rate):
        return 0
    room = max(spec.window_samples - len(samples), 0)
    return min(round(TAIL_S * rate), room) // spec.frame_samples


def ends_in_speech(samples: Floats, sample_rate: int) -> bool:
    level_db = decibels(power(samples, sample_rate))
    return len(level_db) > 0 and bool(level_db[-LAST_STEPS:].max() > level_db.max() - SPEECH_DB)


def _lead_frames(samples: Floats, tail_frames: int, spec: GraniteSpec) -> int:
    rate = spec.audio.sample_rate
    if not ends_in_speech(samples[::-1], rate):
        return 0
    room = max(spec.window_samples - len(samples) - tail_frames * spec.frame_samples, 0)
    return min(round(LEAD_S * rate), room) // spec.frame_samples


def _padded(samples: Floats, lead_frames: int, tail_frames: int, spec: GraniteSpec) -> Floats:
    if not (lead_frames or tail_frames):
        return samples
    position = np.arange(len(samples), dtype=np.float32)
    fade_in = np.minimum(position / (FADE_S * spec.audio.sample_rate), 1)
    gain = (fade_in if lead_frames else 1) * (fade_in[::-1] if tail_frames else 1)
    padding = lead_frames * spec.frame_samples, tail_frames * spec.frame_samples
    return np.pad((samples - samples.mean()) * gain, padding)
