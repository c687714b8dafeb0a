"""Greedy decoding of several windows at once, each in a lane of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.attention.decoder import Decoder
from wordspan.families.attention.lanes import Lane, RaggedBatch
from wordspan.families.attention.spec import AttentionSpec
from wordspan.families.base import Resources, finite
from wordspan.keywords.bonus import KeywordBonus
from wordspan.keywords.tree import KeywordTree

Rules = Callable[[Sequence[int], Floats], Floats]
"""From a lane's ids so far and its logits, to those logits with some tokens ruled out."""


@dataclass(frozen=True, eq=False)
class Generated:
    lane: Lane
    attention: Floats
    """`[steps, frames]`, with a last step for the end token if the lane wrote one."""


def generate(
    resources: Resources[AttentionSpec],
    decoder: Decoder,
    frames: Sequence[int],
    prompt: Sequence[int],
    keywords: KeywordTree | None,
    rules: Rules = lambda written, logits: logits,
) -> list[Generated]:
    """What the decoder writes in each lane. `frames` counts those that hold each one's audio."""
    spec = resources.spec
    limits = list(map(spec.token_limit, frames))
    batch = RaggedBatch(limits, spec.decode.eos_token_id, spec.decode.pad_token_id)
    bonuses = [KeywordBonus(keywords, resources.pieces) if keywords else None for _ in frames]
    if not batch.finished:
        for token_id in prompt[:-1]:
            decoder.step(batch.next_inputs(token_id))
    attentions = []
    while not batch.finished:
        logits, attention = decoder.step(batch.next_inputs(prompt[-1]))
        choices = map(partial(_choose, rules), batch.lanes, logits, bonuses)
        ids, probabilities = zip(*choices, strict=True)
        batch.step(ids, probabilities)
        attentions.append(attention)
    return [
        Generated(lane, _own_attention(attentions, index, lane, frames[index]))
        for index, lane in enumerate(batch.lanes)
    ]


def _choose(
    rules: Rules, lane: Lane, logits: Floats, bonus: KeywordBonus | None
) -> tuple[int, float]:
    """A lane's next token, and the model's own probability of it, which no bonus raises."""
    if lane.finish_reason:
        return 0, 0.0  # The batch ignores it.
    logits = rules(lane.ids, finite(logits))
    weights = np.exp(logits - logits.max())
    choice = bonus.choose(logits) if bonus else int(logits.argmax())
    return choice, float(weights[choice]) / float(weights.sum())


def _own_attention(attentions: Sequence[Floats], index: int, lane: Lane, frames: int) -> Floats:
    """Without the steps after the lane had finished, or the frames that pad it."""
    steps = len(lane.ids) + lane.ended
    rows = [attention[index, :frames] for attention in attentions[:steps]]
    return np.array(rows, np.float32).reshape(steps, frames)
