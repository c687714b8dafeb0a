"""Clustering as the phrases come. A voice keeps its number, and its centroid goes on improving.

A phrase that is like no voice waits among the strays. Those are linked as a file's phrases are,
and a cluster of them becomes a voice once it has enough speech for how unlike the others it is.
"""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.speakers.clustering import JOIN_COSINE, Voices, link, unit
from wordspan.speakers.phrases import Phrase

MIN_PHRASE_S = 0.5  # A shorter one is too unsure to change a voice.
MEMBER_COSINE = 0.55
# A voice that has said only a word or two is hardly like itself, and takes what is this like it.
YOUNG_COSINE, YOUNG_S = 0.25, (0.5, 3.0)
# Creaks and coughs are alike, and would add up to a voice. Somebody new speaks more at once.
MAX_STRAYS, STRAY_HALF_LIFE_S = 64, 60.0
# By its cosine with the nearest voice, the seconds that a new one needs. Past the last, none do.
NEW_VOICE_COSINES, NEW_VOICE_S = (0.2, 0.3, 0.4, 0.5), (1.0, 2.0, 4.0, 10.0)
EXPECTED_SHARE = 0.5  # Of those, while there are fewer voices than were asked for.
KNOWN_S = 5.0  # What a known voice's clip counts for.
STRANGER_COSINE, STRANGER_WEIGHT = 0.25, 18.0


class LiveVoices:
    def __init__(self, known: Sequence[Floats], least: int, most: int) -> None:
        """The known voices are the first. Only those that speak count towards the range."""
        self.known_count, self._least, self._most = len(known), least, most
        self._sums = [KNOWN_S * embedding for embedding in known]
        self._heard: set[int] = set()
        self._strays: list[tuple[Floats, float]] = []
        """Each one's sum, and its seconds."""

    def hear(self, phrases: Sequence[Phrase]) -> None:
        for phrase in phrases:
            if phrase.speech_s >= MIN_PHRASE_S:
                weighted = phrase.speech_s * phrase.embedding
                if not self._joins(weighted, MEMBER_COSINE):
                    self._strays.append((weighted, phrase.speech_s))
        strays, self._strays = self._linked_strays(), []
        kept = 0.5 ** (sum(phrase.speech_s for phrase in phrases) / STRAY_HALF_LIFE_S)
        for total, seconds in strays:
            if not self._joins(total, JOIN_COSINE) and not self._founds(total, seconds):
                self._strays.append((kept * total, kept * seconds))

    def for_phrases(self, phrases: Sequence[Phrase]) -> Voices:
        """Words need a label now, so a stream's first found a voice, however few they are."""
        embeddings = np.stack([phrase.embedding for phrase in phrases])
        speech_s = np.array([phrase.speech_s for phrase in phrases])
        if not self._sums:
            self._add_voice(np.maximum(speech_s, 0.01) @ embeddings)
        numbers = sorted(self._heard) if len(self._heard) >= self._most else range(len(self._sums))
        sums = np.zeros_like(self._sums)
        sums[numbers] = np.array(self._sums)[numbers]
        return Voices(embeddings, speech_s, sums)

    def _joins(self, total: Floats, least_cosine: float) -> bool:
        if not self._sums:
            return False
        number, cosine = self._nearest(total)
        own_s = np.linalg.norm(self._sums[number])
        has_place = number in self._heard or len(self._heard) < self._most
        if cosine < np.interp(own_s, YOUNG_S, (YOUNG_COSINE, least_cosine)) or not has_place:
            return False
        self._sums[number] = self._sums[number] + total
        self._heard.add(number)
        return True

    def _founds(self, total: Floats, seconds: float) -> bool:
        needed_s = np.interp(self._nearest(total)[1], NEW_VOICE_COSINES, NEW_VOICE_S, right=np.inf)
        share = EXPECTED_SHARE if len(self._heard) < self._least else 1
        if len(self._heard) >= self._most or seconds < share * needed_s:
            return False
        self._add_voice(total)
        return True

    def _add_voice(self, total: Floats) -> None:
        self._heard.add(len(self._sums))
        self._sums.append(total)

    def _nearest(self, total: Floats) -> tuple[int, float]:
        if not self._sums:
            return 0, -1.0
        cosines = unit(np.array(self._sums)) @ unit(total)
        return int(cosines.argmax()), float(cosines.max())

    def _linked_strays(self) -> list[tuple[Floats, float]]:
        """Those with the most speech."""
        if not self._strays:
            return []
        sums, seconds = map(np.array, zip(*self._strays, strict=True))
        sums, seconds = link(*link(sums, seconds), by_centroid=True)
        return list(zip(sums, seconds.tolist(), strict=True))[:MAX_STRAYS]


def chance_of_being_met(voices: Voices) -> Floats:
    """For each phrase. One that is like no voice may be the first of somebody new."""
    nearest = (voices.embeddings @ unit(voices.sums).T).max(axis=1)
    nats = STRANGER_WEIGHT * (nearest - STRANGER_COSINE) * np.sqrt(voices.speech_s)
    return np.asarray(1 / (1 + np.exp(-nats)))
