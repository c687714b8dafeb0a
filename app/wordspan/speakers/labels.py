"""A recording's words, each with the name of its speaker."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, product
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.options import Options
from wordspan.speakers.assignment import assign
from wordspan.speakers.clustering import SAME_VOICE, Voices, unit, with_count
from wordspan.speakers.phrases import Phrase
from wordspan.speakers.timeline import Timeline
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words.word import TimedWord

Channel = int | None
Speaker = tuple[Channel, int]
"""A voice's number, on its channel."""
LEAST_S = 0.01


class Diarizer:
    """Takes each window's phrases, and keeps none of its audio."""

    def __init__(self, options: Options, known: Mapping[str, Floats]) -> None:
        """`known` has the embedding of each name."""
        self._options, self._known, self.warnings = options, known, list[TranscriptWarning]()
        self._timelines = defaultdict[Channel, Timeline](Timeline)

    def add(self, window: Window, phrases: Sequence[Phrase]) -> None:
        self._timelines[window.channel].add(window, phrases)

    def label(self, channels: Sequence[Sequence[TimedWord]]) -> list[list[TimedWord]]:
        """Letters go in the order of first speech."""
        voices, channels = self._voices(), [words for words in channels if words]
        assigned = [self._assigned(words, voices.get(words[0].channel)) for words in channels]
        firsts: dict[Speaker, int] = {}
        for words, (own, _) in zip(channels, assigned, strict=True):
            for number, index in zip(*np.unique(own, return_index=True), strict=True):
                firsts[words[0].channel, number] = words[index].start
        names, unused = self._recognized(voices), letters(self._known)
        for speaker in sorted(firsts, key=firsts.__getitem__):
            names[speaker] = names.get(speaker) or next(unused)
        if 0 < len(firsts) < (least := self._options.speaker_range[0]):
            counts = {"asked": least, "found": len(firsts)}
            self.warnings.append(TranscriptWarning(Kind.FEWER_SPEAKERS, facts=counts))
        return [_named(words, *own, names) for words, own in zip(channels, assigned, strict=True)]

    def _voices(self) -> dict[Channel, Voices]:
        found = []
        spoken = {channel: own.phrases for channel, own in self._timelines.items() if own.windows}
        for phrases in spoken.values():
            embeddings = np.stack([phrase.embedding for phrase in phrases])
            speech_s = np.maximum([phrase.speech_s for phrase in phrases], LEAST_S)
            known = np.reshape([*self._known.values()], (-1, embeddings.shape[1]))
            treble_db = np.array([phrase.treble_db for phrase in phrases])
            found.append(Voices.find(embeddings, speech_s, known).across_lines(treble_db))
        least, most = self._options.speaker_range
        return dict(zip(spoken, with_count(found, least, most), strict=True))

    def _assigned(
        self, words: Sequence[TimedWord], voices: Voices | None
    ) -> tuple[NDArray[np.intp], Floats]:
        """Each word takes the voice of the nearest phrase, and its confidence."""
        if voices is None:
            return np.zeros(len(words), np.intp), np.ones(len(words), np.float32)
        timeline = self._timelines[words[0].channel]
        nearest = timeline.nearest(words)
        numbers, confidences = assign(timeline.windows, voices)
        return numbers[nearest], confidences[nearest]

    def _recognized(self, voices: Mapping[Channel, Voices]) -> dict[Speaker, str]:
        """The best matches first. A name goes to one speaker at most."""
        matches = [
            (float(centroid @ embedding), name, (channel, number))
            for channel, own in voices.items()
            for number, centroid in enumerate(unit(own.sums))
            for name, embedding in self._known.items()
        ]
        names: dict[Speaker, str] = {}
        for cosine, name, speaker in sorted(matches, key=lambda match: -match[0]):
            if cosine >= SAME_VOICE and speaker not in names and name not in names.values():
                names[speaker] = name
        return names


def _named(
    words: Sequence[TimedWord],
    numbers: NDArray[np.intp],
    confidences: Floats,
    names: Mapping[Speaker, str],
) -> list[TimedWord]:
    return [
        replace(word, speaker=names[word.channel, number], speaker_confidence=round(confidence, 4))
        for word, number, confidence in zip(words, numbers, confidences.tolist(), strict=True)
    ]


def letters(taken: Collection[str]) -> Iterator[str]:
    """A to Z, then AA, AB and so on."""
    spellings = (product(ascii_uppercase, repeat=length) for length in count(1))
    return (name for each in spellings for name in map("".join, each) if name not in taken)
