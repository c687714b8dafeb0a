"""The speaker models in memory, and what a worker does with them.

The segmenter says which of up to three people talk in each frame of a 10 s chunk. Its numbers mean
nothing in the next chunk, and it often takes two people for one. The embedder gives a vector for a
stretch of one voice, which holds across a recording, and is unsure of a word or two.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordspan.arrays import Floats
from wordspan.audio import sample
from wordspan.audio.energy import spectra
from wordspan.audio.windows import Window
from wordspan.backends import PORTABLE
from wordspan.backends.base import GraphSpec, PredictionError, Session, granted_threads, reason
from wordspan.bundles.speaker_models import SpeakerFiles
from wordspan.errors import ModelError
from wordspan.families.mel import apply_filters
from wordspan.speakers.clustering import SAME_VOICE, unit
from wordspan.speakers.phrases import Phrase, mark_s, split
from wordspan.words.word import MODEL_RATE, TimedWord

Item = TypeVar("Item")

CHUNK_SAMPLES, MAX_CHUNK_STEP = 160_000, 112_000
SEGMENTER_HOP, SEGMENTER_CENTRE = 270, 495  # In samples: a frame's step, and the first's middle.
POWERSET = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
HOP, FRAME_SAMPLES, N_FFT, N_MELS = 160, 400, 512, 80
FRAMES_PER_S = MODEL_RATE / HOP
MIN_FRAMES, MIN_ALONE_FRAMES, REFERENCE_FRAMES = 12, 30, 250
SHORT_FRAMES, MARGIN_FRAMES = 70, 10
TELEPHONE_MELS, TREBLE_MELS, DB_PER_NAT = slice(12, 54), slice(66, 78), 4.343
QUESTION_MARKS = ("?", "？")


@dataclass(frozen=True)
class VoiceModels:
    """Their graphs are too small to share out, so each thread runs one on an input of its own."""

    segmenter: Session
    embedder: Session

    def phrases(self, samples: Floats, words: Sequence[TimedWord]) -> list[Phrase]:
        if not words:
            return []
        features = filter_bank(samples)
        activity, talkers = self._segment(samples, len(features))
        frames = [_frames(word, len(features)) for word in words]
        in_word = np.isin(np.arange(len(features)), np.hstack(frames))
        runs = split(words, np.stack([activity[own].mean(axis=0) for own in frames]))

        def phrase(run: slice) -> Phrase:
            own, first, last = np.unique(np.hstack(frames[run])), words[run][0], words[run][-1]
            alone = own[talkers[own] < 1.5]
            used = alone if len(alone) >= MIN_ALONE_FRAMES else own
            if len(used) < SHORT_FRAMES:
                used = _with_margins(used, in_word)
            return Phrase(
                first.start,
                last.end,
                self.embed(features[used]),
                speech_s=len(alone) / FRAMES_PER_S,
                activity=activity[own].mean(axis=0),
                mark_s=mark_s(last),
                is_question=last.text.endswith(QUESTION_MARKS),
                treble_db=_treble_db(features[own]),
            )

        return _each(phrase, runs)

    def embeddings(self, samples: Floats) -> list[Floats]:
        """Of a recording of one person, each weighted by its seconds of speech."""
        features = filter_bank(samples)
        speech = features[self._segment(samples, len(features))[1].round() == 1]
        parts = np.array_split(speech, max(round(len(speech) / REFERENCE_FRAMES), 1))
        parts = [part for part in parts if len(part) >= MIN_ALONE_FRAMES]
        return _each(lambda part: self.embed(part) * np.float32(len(part) / FRAMES_PER_S), parts)

    def embed(self, features: Floats) -> Floats:
        return unit(_run(self.embedder, features - features.mean(axis=0)))

    def _segment(self, samples: Floats, frames: int) -> tuple[Floats, Floats]:
        """For each frame: `[chunks, local speakers]` of activity, and how many people talk."""
        spare = max(len(samples) - CHUNK_SAMPLES, 0)
        starts = np.linspace(0, spare, -(-spare // MAX_CHUNK_STEP) + 1).astype(int)
        padded = np.pad(samples, (0, spare + CHUNK_SAMPLES - len(samples)))
        middles = np.arange(frames) * HOP + FRAME_SAMPLES // 2

        def chunk(start: int) -> Floats:
            logits = _run(self.segmenter, padded[None, start : start + CHUNK_SAMPLES])
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            active = odds @ POWERSET / odds.sum(axis=1, keepdims=True)
            index = np.rint((middles - start - SEGMENTER_CENTRE) / SEGMENTER_HOP).astype(int)
            return np.asarray(active.take(index, axis=0, mode="clip"))

        activity = np.stack(_each(chunk, starts), axis=1)
        # A chunk is surest of its middle.
        position = (middles[:, None] - starts) / CHUNK_SAMPLES
        weights = np.where(abs(position - 0.5) <= 0.5, 0.1 + np.sin(np.pi * position), 0)
        activity *= (weights / weights.sum(axis=1, keepdims=True))[..., None]
        return activity.astype(np.float32), activity.sum(axis=(1, 2))


@dataclass(frozen=True)
class Enrolment:
    """The task of embedding a known voice."""

    files: SpeakerFiles

    def __call__(self, models: object, windows: Sequence[Window]) -> list[list[Floats]]:
        return [load(self.files).embeddings(w.samples) for w in windows]


@cache
def load(files: SpeakerFiles) -> VoiceModels:
    """Once in a process, when it is first asked for speakers."""
    models = VoiceModels(_open(files.segmentation), _open(files.embedding))
    try:
        failure = _self_check(models)
    except (PredictionError, ValueError) as error:
        failure = reason(error)
    if failure:
        raise ModelError(f"The speaker model {files.embedding} failed its self-check. {failure}")
    return models


def _self_check(models: VoiceModels) -> str | None:
    """The halves of each built-in clip must be one voice, and the two clips two."""
    clips = (filter_bank(sample.read_sample(path)) for path in (sample.PATH, sample.OTHER_VOICE))
    halves = np.array([_each(models.embed, np.array_split(clip, 2)) for clip in clips])
    same, different = min(a @ b for a, b in halves), (halves[0] @ halves[1].T).max()
    if same > SAME_VOICE > different:
        return None
    return f"One voice was {same:.2f} like itself, and two were {different:.2f} alike."


def _open(path: Path) -> Session:
    try:
        return PORTABLE.open(GraphSpec({"package": path}, "fp32"), 1, None)
    except Exception as error:  # A runtime's errors share no base class.
        raise ModelError(f"Can't load {path}: {reason(error)}") from error


def _run(session: Session, x: Floats) -> Floats:
    """A batch of one."""
    output, *_ = session.run({session.inputs[0]: x[None]}).values()
    return np.asarray(output[0])


def _each(function: Callable[..., Item], items: Iterable[object]) -> list[Item]:
    """A new thread has no grant of its own, and so runs a session as it was opened."""
    with ThreadPoolExecutor(granted_threads.get() or 1) as pool:
        return list(pool.map(function, items))


def _frames(word: TimedWord, count: int) -> np.ndarray:
    reach = max((word.end - word.start) // HOP, MIN_FRAMES) / 2
    middle = np.clip((word.middle - FRAME_SAMPLES / 2) / HOP, reach, count - reach)
    return np.arange(max(int(middle - reach), 0), int(middle + reach))


def _with_margins(frames: np.ndarray, in_word: np.ndarray) -> np.ndarray:
    """With the pause around them. Taking out the mean of one word would take its voice along."""
    around = np.arange(max(frames[0] - MARGIN_FRAMES, 0), frames[-1] + MARGIN_FRAMES + 1)
    around = around[around < len(in_word)]
    return np.union1d(frames, around[~in_word[around]])


def _treble_db(features: Floats) -> float:
    return DB_PER_NAT * float(features[:, TREBLE_MELS].mean() - features[:, TELEPHONE_MELS].mean())


def filter_bank(samples: Floats) -> Floats:
    """Kaldi's log-mel energies, without dither: `[frames, 80]`."""
    padded = np.pad(samples, (0, max(MIN_FRAMES * HOP + FRAME_SAMPLES - len(samples), 0)))
    frames = sliding_window_view(padded, FRAME_SAMPLES)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= np.float32(0.97) * np.pad(frames[:, :-1], ((0, 0), (1, 0)), "edge")
    povey = (np.hanning(FRAME_SAMPLES) ** 0.85 * N_FFT).astype(np.float32)
    energies = apply_filters(np.concatenate([*spectra(frames, povey, N_FFT)]), _kaldi_filters())
    return np.asarray(np.log(np.maximum(energies, np.finfo(np.float32).eps)))


@cache
def _kaldi_filters() -> Floats:
    """Triangular on the mel scale, and not in hertz, from 20 Hz up."""
    bins = np.log1p(np.fft.rfftfreq(N_FFT, 1 / MODEL_RATE) / 700)
    triangles = sliding_window_view(np.linspace(np.log1p(20 / 700), bins[-1], N_MELS + 2), 3)
    filters = [np.interp(bins, corners, [0, 1, 0]) for corners in triangles]
    return np.stack(filters, axis=1).astype(np.float32)
