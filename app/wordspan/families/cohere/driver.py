"""Cohere's driver: each window is encoded alone, and then all are decoded together, greedily."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.errors import ModelError, OptionError
from wordspan.families.base import Decoded, Parts, bucket_for, encode, finite
from wordspan.families.cohere.batch import Lane, RaggedBatch
from wordspan.families.cohere.decoder import Decoder
from wordspan.families.cohere.loops import find_loop
from wordspan.families.cohere.prompt import DEFAULT_LANGUAGE, language_tag, piece_id, prompt_ids
from wordspan.families.cohere.silence import trimmed
from wordspan.families.cohere.sizes import token_limit
from wordspan.options import Options
from wordspan.words.attention import place
from wordspan.words.keywords.bonus import KeywordBonus
from wordspan.words.keywords.tree import KeywordTree, keyword_tree
from wordspan.words.spelling import Piece, spell
from wordspan.words.tokens import Token

CUT_SHORT = "the model reached its limit of {limit} tokens, so the last words may be missing."
STUCK = "the model got stuck repeating itself. The repeats are left out, and words may be missing."
REPEATS = "the model repeats itself at length, which may not be what was said."


@dataclass(frozen=True, eq=False)
class Hypothesis:
    lane: Lane
    attention: Floats
    """`[steps, frames]`: where the decoder looked as it chose each token, and then the end."""


class AttentionDriver:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._spec = parts, parts.spec
        try:
            self._prompts = {
                (language, marks): prompt_ids(parts.vocabulary, language, punctuation=marks)
                for language in parts.spec.languages
                for marks in (True, False)
            }
        except ValueError as error:
            raise ModelError(f"The model can't be prompted: {error}.") from error

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]:
        if classes:
            raise ValueError("an attention decoder has no class probabilities for each frame")
        language = self._language(options)
        prompt = self._prompts[language, options.punctuation]
        keywords = keyword_tree(options.keywords, options.language)
        decoded: dict[int, Decoded] = {}
        spoken = [trimmed(samples, self._spec) for samples in windows]
        for bucket, indices in self._batches(spoken):
            encoded = [self._encode(spoken[index].samples) for index in indices]
            hypotheses = self._generate(encoded, prompt, bucket, keywords)
            for index, found in zip(indices, hypotheses, strict=True):
                decoded[index] = self._decoded(found, spoken[index], language)
        return [decoded[index] for index in range(len(windows))]

    def _generate(
        self,
        encoded: Sequence[Floats],
        prompt: Sequence[int],
        bucket: int | None,
        keywords: KeywordTree | None,
    ) -> list[Hypothesis]:
        decode, limits = self._spec.decode, [token_limit(self._spec, len(e)) for e in encoded]
        batch = RaggedBatch(limits, decode.eos_token_id, decode.pad_token_id)
        decoder, looks = Decoder(self._parts, encoded, bucket), list[Floats]()
        bonuses = [KeywordBonus(keywords, self._pieces) if keywords else None for _ in encoded]
        if not batch.finished:
            for token_id in prompt[:-1]:
                decoder.step(batch.next_inputs(token_id))
        while not batch.finished:
            logits, attention = decoder.step(batch.next_inputs(prompt[-1]))
            ids, probabilities = zip(*map(self._choose, batch.lanes, logits, bonuses), strict=True)
            batch.step(ids, probabilities)
            looks.append(attention)
        return [
            Hypothesis(lane, _own_attention(looks, index, lane, len(encoded[index])))
            for index, lane in enumerate(batch.lanes)
        ]

    def _choose(self, lane: Lane, logits: Floats, bonus: KeywordBonus | None) -> tuple[int, float]:
        """A lane's next token, and the model's own probability of it, which no bonus raises."""
        if lane.finish_reason:
            return self._spec.decode.pad_token_id, 0.0
        odds = np.exp(finite(logits) - logits.max())
        choice = bonus.choose(logits) if bonus else int(logits.argmax())
        return choice, float(odds[choice]) / float(odds.sum())

    @cached_property
    def _pieces(self) -> Sequence[Piece]:
        return spell(self._parts.vocabulary, self._spec.decode.vocab)

    def _language(self, options: Options) -> str:
        """The model can't tell by itself, and fails quietly on a tag that it wasn't taught."""
        known = self._spec.languages
        language = options.language or (DEFAULT_LANGUAGE if DEFAULT_LANGUAGE in known else known[0])
        if language not in known:
            message = f"The model has no language {language!r}; it has {', '.join(known)}."
            raise OptionError(message, "language")
        return language

    def _batches(self, windows: Sequence[Window]) -> Iterator[tuple[int | None, list[int]]]:
        """Which windows decode together: those of one bucket, so that none changes its graph."""
        by_bucket: defaultdict[int | None, list[int]] = defaultdict(list)
        for index, window in enumerate(windows):
            mel_frames = len(window.samples) // self._spec.audio.hop_length
            by_bucket[bucket_for(self._parts.sessions["step"], mel_frames)].append(index)
        for bucket, indices in by_bucket.items():
            for first in range(0, len(indices), self._spec.lanes):
                yield bucket, indices[first : first + self._spec.lanes]

    def _encode(self, samples: Floats) -> Floats:
        features = self._parts.frontend(samples, self._spec.audio)
        frames = -(-len(features) // self._spec.subsampling)
        return encode(self._parts.sessions["encoder"], features, frames) if frames else features

    def _decoded(self, found: Hypothesis, window: Window, language: str) -> Decoded:
        lane, vocabulary = found.lane, self._parts.vocabulary
        if not lane.ids:
            return Decoded([])
        kept, warnings = _judge(lane)
        attention, frame = found.attention[: kept + lane.ended], self._spec.frame_samples
        tokens = place(lane.ids[:kept], lane.probabilities[:kept], attention, frame)
        # The prompt's tag leads, so that the answer says which language it was written in.
        tag = Token(piece_id(language_tag(language), vocabulary), 0, 1, 0.0)
        tokens = [token.within(window.start, window.end) for token in (tag, *tokens)]
        return Decoded(tokens, warnings=warnings)


def _own_attention(looks: Sequence[Floats], index: int, lane: Lane, frames: int) -> Floats:
    """Without the steps after the lane had finished, or the frames that pad it."""
    steps = len(lane.ids) + lane.ended
    rows = [look[index, :frames] for look in looks[:steps]]
    return np.array(rows, np.float32).reshape(steps, frames)


def _judge(lane: Lane) -> tuple[int, tuple[str, ...]]:
    """How many of a lane's tokens to keep, and what to warn of."""
    loop, count = find_loop(lane.ids), len(lane.ids)
    if lane.finish_reason == "eos":
        return count, (REPEATS,) if loop else ()
    if loop and loop.end == count:
        return loop.start + loop.period, (STUCK,)
    return count, (*((REPEATS,) if loop else ()), CUT_SHORT.format(limit=lane.limit))
