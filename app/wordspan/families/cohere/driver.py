"""Cohere's driver: each window is encoded alone, and then all are decoded together, greedily."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, activity
from wordspan.audio.windows import Window
from wordspan.errors import ModelError
from wordspan.families.base import Hypothesis, Resources, bucket_for, finite
from wordspan.families.cohere.batch import Lane, RaggedBatch, find_loop
from wordspan.families.cohere.decoder import Decoder, timed_tokens
from wordspan.families.cohere.spec import CohereSpec, prompt_ids
from wordspan.families.fastconformer import encode_samples
from wordspan.keywords.bonus import KeywordBonus
from wordspan.keywords.tree import keyword_tree
from wordspan.options import Options
from wordspan.warnings import Kind, TranscriptWarning

# The model hallucinates on silence, so any more than an utterance usually has is trimmed.
USUAL_SILENCE_S = 0.6
KEPT_SILENCE_S = 0.32  # A word's edge may be too soft to be detected.


class AttentionDriver:
    def __init__(self, resources: Resources[CohereSpec]) -> None:
        self._resources, self._spec = resources, resources.spec
        try:
            self._prompts = {
                (language, on): prompt_ids(resources.vocabulary, language, punctuation=on)
                for language in self._spec.languages
                for on in (True, False)
            }
        except ValueError as error:
            raise ModelError(f"The model can't be prompted: {error}.") from error

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        spec, encoder = self._spec, self._resources.sessions["encoder"]
        language = spec.prompt_language(options.language)
        trimmed, hypotheses = [_trimmed(samples, spec) for samples in windows], {}
        for bucket, indices in self._batches(trimmed):
            encoded = [encode_samples(trimmed[index].samples, spec, encoder) for index in indices]
            generated = self._generate(encoded, bucket, options)
            for index, (lane, attention) in zip(indices, generated, strict=True):
                hypotheses[index] = self._hypothesis(lane, attention, trimmed[index], language)
        return [hypotheses[index] for index in range(len(windows))]

    def _generate(
        self, encoded: Sequence[Floats], bucket: int | None, options: Options
    ) -> Iterator[tuple[Lane, Floats]]:
        """Each lane, with its cross-attention as `[steps, frames]`."""
        prompt = self._prompts[self._spec.prompt_language(options.language), options.punctuation]
        tree = keyword_tree(options.keywords, options.language)
        decode, limits = self._spec.decode, [self._spec.token_limit(len(e)) for e in encoded]
        batch = RaggedBatch(limits, decode.eos_token_id, decode.pad_token_id)
        decoder, attentions = Decoder(self._resources, encoded, bucket), list[Floats]()
        bonuses = [KeywordBonus(tree, self._resources.pieces) if tree else None for _ in encoded]
        if not batch.finished:
            for token_id in prompt[:-1]:
                decoder.step(batch.next_inputs(token_id))
        while not batch.finished:
            logits, attention = decoder.step(batch.next_inputs(prompt[-1]))
            ids, probabilities = zip(*map(self._choose, batch.lanes, logits, bonuses), strict=True)
            batch.step(ids, probabilities)
            attentions.append(attention)
        for index, lane in enumerate(batch.lanes):
            # Without the steps after the lane had finished, or the frames that pad it.
            steps, frames = len(lane.ids) + lane.ended, len(encoded[index])
            rows = [attention[index, :frames] for attention in attentions[:steps]]
            yield lane, np.array(rows, np.float32).reshape(steps, frames)

    def _choose(self, lane: Lane, logits: Floats, bonus: KeywordBonus | None) -> tuple[int, float]:
        """A lane's next token, and the model's own probability of it, which no bonus raises."""
        if lane.finish_reason:
            return self._spec.decode.pad_token_id, 0.0
        weights = np.exp(finite(logits) - logits.max())
        choice = bonus.choose(logits) if bonus else int(logits.argmax())
        return choice, float(weights[choice]) / float(weights.sum())

    def _batches(self, windows: Sequence[Window]) -> Iterator[tuple[int | None, list[int]]]:
        """Which windows decode together: those of one bucket, so that none changes its graph."""
        by_bucket: defaultdict[int | None, list[int]] = defaultdict(list)
        for index, window in enumerate(windows):
            mel_frames = len(window.samples) // self._spec.audio.hop_length
            by_bucket[bucket_for(self._resources.sessions["step"], mel_frames)].append(index)
        for bucket, indices in by_bucket.items():
            for first in range(0, len(indices), self._spec.batch_size):
                yield bucket, indices[first : first + self._spec.batch_size]

    def _hypothesis(
        self, lane: Lane, attention: Floats, window: Window, language: str
    ) -> Hypothesis:
        if not lane.ids:
            return Hypothesis([])
        kept, warnings = _usable(lane)
        attention, frame = attention[: kept + lane.ended], self._spec.frame_samples
        tokens = timed_tokens(lane.ids[:kept], lane.probabilities[:kept], attention, frame)
        tokens = [token.within(window.start, window.end) for token in tokens]
        return Hypothesis(tokens, language, warnings=warnings)


def _usable(lane: Lane) -> tuple[int, tuple[TranscriptWarning, ...]]:
    """How many of a lane's tokens to keep, and what to warn of."""
    loop, count = find_loop(lane.ids), len(lane.ids)
    repeats = (TranscriptWarning(Kind.REPEATS),) if loop else ()
    if lane.finish_reason == "eos":
        return count, repeats
    if loop and loop.end == count:
        return loop.start + loop.period, (TranscriptWarning(Kind.STUCK),)
    return count, (*repeats, TranscriptWarning(Kind.TOKEN_LIMIT, facts={"limit": lane.limit}))


def _trimmed(samples: Floats, spec: CohereSpec) -> Window:
    """Without long silence at either end. Empty when there is nothing else."""
    rate = spec.audio.sample_rate
    spoken = np.flatnonzero(activity(samples, rate)) * round(STEP_S * rate)
    if not len(spoken):
        return Window(0, samples[:0])
    first, last, kept = int(spoken[0]), int(spoken[-1]), round(KEPT_SILENCE_S * rate)
    start = first - kept if first > USUAL_SILENCE_S * rate else 0
    start -= start % spec.frame_samples  # Tokens stay on the window's grid of frames.
    end = last + kept if len(samples) - last > USUAL_SILENCE_S * rate else len(samples)
    return Window(start, samples[start:end])
