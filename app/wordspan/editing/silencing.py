"""A recording without the words that its transcript hides."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter
from typing import IO

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.encode import encode
from wordspan.audio.recording import Recording, Track
from wordspan.audio.source import AudioInput, open_recording
from wordspan.errors import AudioError, OptionError
from wordspan.formats.transcript import Transcript
from wordspan.words.records import HIDDEN, Word

# Beside another word, and into a pause. An edge is least sure where the sound fades.
LEAST_MARGIN_S, MOST_MARGIN_S = 0.08, 0.25
NEIGHBOUR_SHARE = 0.5  # Of a short one, at most. "A" and "the" would go too.
SAME_LENGTH_S = 0.05

_start, _end = attrgetter("start"), attrgetter("end")


def write_silenced(
    transcript: Transcript, audio: AudioInput, out: IO[bytes], suffix: str, track: Track = None
) -> None:
    """`suffix` names the format. If this raises, what `out` holds must not be used."""
    if transcript.source_language:
        raise OptionError("A translation's words have no true times, and can't be silenced.")
    with open_recording(audio, track=track, is_exact=True) as recording:
        encode(_silenced(recording, transcript), recording, out, suffix)


def silences_s(transcript: Transcript) -> list[tuple[float, float]]:
    """In order of their starts."""
    others = [word for word in transcript.words if word.word != HIDDEN]
    by_start, by_end = (sorted(others, key=key) for key in (_start, _end))
    spans = []
    for word in (word for word in transcript.words if word.word == HIDDEN):
        earlier = bisect_right(by_end, word.start + LEAST_MARGIN_S, key=_end)
        later = bisect_left(by_start, word.end - LEAST_MARGIN_S, key=_start)
        before_s = _margin_s(word, by_end[earlier - 1] if earlier else None)
        after_s = _margin_s(word, by_start[later] if later < len(others) else None)
        spans.append((word.start - before_s, word.end + after_s))
    return sorted(spans)


def _margin_s(word: Word, neighbour: Word | None) -> float:
    if not neighbour:
        return MOST_MARGIN_S
    pause_s = max(word.start - neighbour.end, neighbour.start - word.end, 0)
    least_s = min(LEAST_MARGIN_S, pause_s + NEIGHBOUR_SHARE * (neighbour.end - neighbour.start))
    return min(max(pause_s - LEAST_MARGIN_S, least_s), MOST_MARGIN_S)


def _silenced(recording: Recording, transcript: Transcript) -> Iterator[Floats]:
    rate, done = recording.sample_rate, 0
    spans = np.rint(np.reshape(silences_s(transcript), (-1, 2)) * rate).astype(np.int64)
    for block in recording.blocks:
        block = np.nan_to_num(block, posinf=0, neginf=0)
        inside = (spans[:, 0] < done + len(block)) & (spans[:, 1] > done)
        for start, end in (spans[inside] - done).clip(min=0):
            block[start:end] = 0
        done += len(block)
        if done / rate > transcript.duration + SAME_LENGTH_S:
            break
        yield block
    if abs(spare_s := done / rate - transcript.duration) > SAME_LENGTH_S:
        length = f"{'longer' if spare_s > 0 else 'shorter'} than {transcript.duration:.2f} s"
        raise AudioError(f"This is not the transcript's recording: it is {length}.")
