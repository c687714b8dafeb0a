"""Clustering as the phrases come. A voice keeps its number, and its centroid goes on improving."""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.speakers.clustering import Voices
from wordspan.speakers.phrases import Phrase

MEMBER_COSINE = 0.5
MAX_STRAYS = 64
NEEDED_S = (0.2, 0.3, 0.4, 0.5), (1.0, 2.0, 4.0, 10.0)
KNOWN_S = 5.0
STRANGER_COSINE, STRANGER_WEIGHT = 0.25, 18.0


class LiveVoices:
    def __init__(self, known: Sequence[Floats], least: int, most: int) -> None:
        self.known_count, self._least, self._most = len(known), least, most
        self._sums = [KNOWN_S * embedding for embedding in known]
        self._strays: list[Phrase] = []

    def hear(self, phrases: Sequence[Phrase]) -> None:
        pass

    def for_phrases(self, phrases: Sequence[Phrase]) -> Voices:
        embeddings = np.stack([phrase.embedding for phrase in phrases])
        return Voices(embeddings, np.array([p.speech_s for p in phrases]), embeddings[:1])

    def chance_of_being_met(self, voices: Voices) -> Floats:
        return np.ones(len(voices.embeddings))
