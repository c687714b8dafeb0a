"""From one channel's embeddings to its voices, in time that grows in line with their count.

A cluster is the sum of its members' embeddings, each weighted by its seconds of speech. The product
of two such means is the average cosine between their members, so linking needs nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats

LINK_COSINE = 0.42  # The least average between the members of two clusters that are one.
JOIN_COSINE = 0.6  # The same, between their centroids.
SAME_VOICE = 0.5  # The least between a known voice and its speaker.
# Where one of two voices has this much more treble, even one person is no more alike than this.
OTHER_LINE_DB, OTHER_LINE_COSINE = 15.0, 0.42
MIN_PHRASE_S = 0.8  # A shorter one is too unsure to found a cluster.
# The seconds that a voice needs, if it is no more than this like any that has more.
MIN_SPEECH = ((1.0, 0.3), (2.0, 0.4), (4.0, 1.0))
# Coughs and put-on voices add up over a long recording. So it also needs a share of all the
# speech, and a larger one of a voice that it is much like.
MIN_SHARE, MIN_SHARE_OF_SIMILAR, SIMILAR_COSINE = 0.002, 0.1, 0.45
# Short and creaky phrases are alike, whoever says them. So it needs this share too, up to a limit.
STRAY_SHARE, MAX_STRAY_S = 0.02, 5.0
TURN_EXPONENTS = (LINK_COSINE, JOIN_COSINE), (0.5, 0.0)  # By the cosine of two voices.
BLOCK, SEEDS, ROUNDS = 256, 8, 4


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


@dataclass(frozen=True, eq=False)
class Voices:
    embeddings: Floats
    speech_s: Floats
    sums: Floats
    """A row for each voice."""

    @classmethod
    def find(cls, embeddings: Floats, speech_s: Floats, known: Floats) -> "Voices":
        """As many as there seem to be. One that is `known` needs next to no speech."""
        sure = np.flatnonzero(speech_s >= min(MIN_PHRASE_S, speech_s.max()))
        sums, seconds = embeddings[:0], speech_s[:0]
        for start in range(0, len(sure), BLOCK):
            block = sure[start : start + BLOCK]
            sums = np.vstack([sums[:BLOCK], embeddings[block] * speech_s[block, None]])
            sums, seconds = link(sums, np.hstack([seconds[:BLOCK], speech_s[block]]))
        sums, seconds = link(sums, seconds, by_centroid=True)
        kept = [0]
        for index, centroid in enumerate(unit(sums)[1:], 1):
            nearest = kept[int((unit(sums[kept]) @ centroid).argmax())]
            cosine = float(unit(sums[nearest]) @ centroid)
            is_known = (known @ centroid > max(SAME_VOICE, cosine)).any()
            if is_known or seconds[index] >= _needed_s(cosine, seconds[nearest], seconds.sum()):
                kept.append(index)
        return cls(embeddings, speech_s, sums[kept])

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def fit(self) -> float:
        """The sum of each phrase's cosine with its voice, by its seconds."""
        return float((self.embeddings @ unit(self.sums).T).max(axis=1) @ self.speech_s)

    def across_lines(self, treble_db: Floats) -> "Voices":
        """Someone who changes to a telephone is less like themselves, and still one voice."""
        members = self._members() * self.speech_s
        own_db = members @ treble_db / np.maximum(members.sum(axis=1), 1e-9)
        is_other_line = np.abs(own_db[:, None] - own_db) > OTHER_LINE_DB
        cosines = np.where(is_other_line, unit(self.sums) @ unit(self.sums).T, -1)
        is_spare = np.ones(len(self), bool)
        sums = []
        for voice, twin in enumerate(cosines.argmax(axis=1)):
            is_mutual = cosines[twin].argmax() == voice
            if is_mutual and cosines[voice, twin] >= OTHER_LINE_COSINE and voice < twin:
                sums.append(self.sums[voice] + self.sums[twin])
                is_spare[twin] = False
            elif is_spare[voice]:
                sums.append(self.sums[voice])
        return Voices(self.embeddings, self.speech_s, np.array(sums))

    def with_one_fewer(self) -> "Voices":
        """The two are merged whose sum loses least in length."""
        products = self.sums.astype(np.float64) @ self.sums.T
        squares = products.diagonal()
        lengths = np.sqrt(squares)
        merged = np.sqrt(np.maximum(squares[:, None] + squares + 2 * products, 0))
        losses = lengths[:, None] + lengths - merged
        # Unlike voices that take turns are people in a conversation. A singer before it takes none.
        turns = self._turn_counts()
        cosines = products / np.outer(lengths, lengths)
        losses *= np.minimum.outer(turns, turns) ** np.interp(cosines, *TURN_EXPONENTS)
        losses[np.tril_indices(len(self))] = np.inf
        pair = list(divmod(int(losses.argmin()), len(self)))
        return self._settled([*np.delete(self.sums, pair, axis=0), self.sums[pair].sum(axis=0)])

    def with_one_more(self) -> "Voices":
        """Grown from one of the phrases that fit worst."""
        misfit = (1 - (self.embeddings @ unit(self.sums).T).max(axis=1)) * self.speech_s
        seeds = self.embeddings[np.argsort(-misfit, kind="stable")[:SEEDS]]
        trials = (self._settled([*self.sums, seed]) for seed in seeds)
        return max(trials, key=lambda voices: voices.fit)

    def _members(self) -> np.ndarray:
        """`[voices, phrases]`: whether that voice is the phrase's nearest."""
        nearest = (self.embeddings @ unit(self.sums).T).argmax(axis=1)
        return np.asarray(np.arange(len(self))[:, None] == nearest)

    def _turn_counts(self) -> np.ndarray:
        """For each voice, and one at least."""
        sure = self.embeddings[self.speech_s >= MIN_PHRASE_S]
        nearest = (sure @ unit(self.sums).T).argmax(axis=1)
        firsts = nearest[np.diff(nearest, prepend=-1) != 0]
        return np.bincount(firsts, minlength=len(self)).clip(min=1)

    def _settled(self, centres: Sequence[Floats]) -> "Voices":
        """A few rounds of k-means. A voice that is nobody's nearest stays where it is."""
        sums, earlier = np.array(centres), None
        for _ in range(ROUNDS):
            nearest = (self.embeddings @ unit(sums).T).argmax(axis=1)
            if earlier is not None and np.array_equal(nearest, earlier):
                break
            members = np.arange(len(sums))[:, None] == nearest
            moved = (members * self.speech_s) @ self.embeddings
            sums, earlier = np.where(members.any(axis=1, keepdims=True), moved, sums), nearest
        return Voices(self.embeddings, self.speech_s, sums)


def with_count(channels: Sequence[Voices], least: int, most: int) -> list[Voices]:
    """Brought within a range in all, at the least cost in fit. Each channel keeps one voice."""
    channels = list(channels)
    while not least <= (count := sum(map(len, channels))) <= most:
        trials = {
            index: voices.with_one_more() if count < least else voices.with_one_fewer()
            for index, voices in enumerate(channels)
            if (len(voices) < len(voices.embeddings) if count < least else len(voices) > 1)
        }
        if not trials:
            break
        best = max(trials, key=lambda index: trials[index].fit - channels[index].fit)
        channels[best] = trials[best]
    return channels


def _needed_s(cosine: float, nearest_s: float, total_s: float) -> float:
    least_s = min((s for s, most in MIN_SPEECH if cosine <= most), default=total_s)
    of_nearest_s = MIN_SHARE_OF_SIMILAR * nearest_s if cosine > SIMILAR_COSINE else 0
    return max(least_s, MIN_SHARE * total_s, of_nearest_s, min(STRAY_SHARE * total_s, MAX_STRAY_S))


def link(sums: Floats, seconds: Floats, *, by_centroid: bool = False) -> tuple[Floats, Floats]:
    """Join the closest two until none are close. Those with the most speech come first."""
    sums, seconds, is_left = sums.copy(), seconds.copy(), np.ones(len(sums), bool)
    centres = unit(sums) if by_centroid else sums / seconds[:, None]
    cosines = centres @ centres.T
    np.fill_diagonal(cosines, -1)
    while cosines.max() >= (JOIN_COSINE if by_centroid else LINK_COSINE):
        kept, gone = divmod(int(cosines.argmax()), len(cosines))
        sums[kept], seconds[kept] = sums[kept] + sums[gone], seconds[kept] + seconds[gone]
        centres[kept] = unit(sums[kept]) if by_centroid else sums[kept] / seconds[kept]
        is_left[gone] = False
        cosines[kept] = cosines[:, kept] = np.where(is_left, centres @ centres[kept], -1)
        cosines[gone] = cosines[:, gone] = cosines[kept, kept] = -1
    order = np.argsort(-seconds[is_left], kind="stable")
    return sums[is_left][order], seconds[is_left][order]
