"""Cutting a live stream into turns, and each turn into windows.

Nothing here depends on the size of the pieces, or on when they come.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.windows import Window, Windower, WindowSpec
from wordspan.live.events import SpeechStarted, SpeechStopped
from wordspan.live.vad import CHUNK_SAMPLES, SAMPLE_RATE, Vad

ONSET_SAMPLES = 2 * CHUNK_SAMPLES  # One chunk alone may be a click.
HYSTERESIS = 0.7  # Speech goes on until it falls to this share of the threshold.
TAIL_SAMPLES = 4000  # Of the silence that ends a turn. The rest may lead into the next.
MAX_SILENCE_MS = 10_000


@dataclass(frozen=True)
class Detection:
    """How turns are found."""

    threshold: float = 0.5
    prefix_ms: int = 300
    silence_ms: int = 500


@dataclass(frozen=True)
class TurnEnded:
    """No more audio joins the turn. Its last windows come with it."""

    windows: tuple[Window, ...]
    duration_s: float


Cut = SpeechStarted | Window | SpeechStopped | TurnEnded


class TurnCutter:
    def __init__(
        self, spec: WindowSpec, make_vad: Callable[[], Callable[[Floats], float]] = Vad
    ) -> None:
        self.spec = spec
        self.detection: Detection | None = None
        """With none, a turn lasts until it is committed."""
        self.end = 0
        """How many samples have come."""
        self.committed = 0
        """How many of them are in turns that have ended, or were cleared."""
        self._make_vad = make_vad
        self._vad: Callable[[Floats], float] | None = None
        self._unjudged = np.zeros(0, np.float32)  # Less than a chunk.
        self._held: deque[Floats] = deque()  # Judged, and in no turn yet.
        self._held_start = self._judged = 0
        self._turn: Windower | None = None
        self._turn_start = 0
        self._streak = 0  # Samples of silence in a turn, or of speech outside one.

    def feed(self, samples: Floats) -> list[Cut]:
        self.end += len(samples)
        pending = np.concatenate([self._unjudged, samples])
        whole = len(pending) - len(pending) % CHUNK_SAMPLES
        self._unjudged = pending[whole:]
        return [
            cut for chunk in pending[:whole].reshape(-1, CHUNK_SAMPLES) for cut in self._take(chunk)
        ]

    @property
    def in_turn(self) -> bool:
        return self._turn is not None

    @property
    def is_speaking(self) -> bool:
        """In a turn that still grows: it hasn't begun the silence that may end it."""
        return self.in_turn and self._streak <= TAIL_SAMPLES

    def peek(self) -> tuple[Window, ...]:
        """The open turn's audio that is in no window yet."""
        return _with_audio(self._turn.peek() if self._turn else [])

    def commit(self) -> list[Cut]:
        """End the turn here. With none open, the latest audio becomes one."""
        self._hold_the_rest()
        if not self._turn:
            self._open()
        return [*self._release(), self._close()]

    def clear(self) -> None:
        """Forget the audio that is in no window yet."""
        self._hold_the_rest()
        self._drop_before(self._judged)
        self._turn, self._streak, self.committed = None, 0, self._judged

    def _take(self, chunk: Floats) -> list[Cut]:
        self._hold(chunk)
        if self.detection is None:
            if not self._turn:
                self._open()
            self._streak = 0
            return self._release()
        self._vad = self._vad or self._make_vad()
        follow = self._in_speech if self._turn else self._in_silence
        return follow(self._vad(chunk), self.detection)

    def _in_silence(self, probability: float, detection: Detection) -> list[Cut]:
        self._streak = self._streak + CHUNK_SAMPLES if probability >= detection.threshold else 0
        if self._streak < ONSET_SAMPLES:
            self._drop_before(self._judged - self.spec.max_samples)
            return []
        self._drop_before(self._judged - self._streak - _samples(detection.prefix_ms))
        self._open()
        return [SpeechStarted(_milliseconds(self._turn_start)), *self._release()]

    def _in_speech(self, probability: float, detection: Detection) -> list[Cut]:
        is_speech = probability >= HYSTERESIS * detection.threshold
        self._streak = 0 if is_speech else self._streak + CHUNK_SAMPLES
        cuts = self._release() if self._streak <= TAIL_SAMPLES else []
        if not is_speech and self._streak >= _samples(detection.silence_ms):
            cuts += [SpeechStopped(_milliseconds(self._judged)), self._close()]
        return cuts

    def _hold(self, samples: Floats) -> None:
        self._held.append(samples)
        self._judged += len(samples)

    def _hold_the_rest(self) -> None:
        self._hold(self._unjudged)
        self._unjudged = self._unjudged[:0]

    def _drop_before(self, sample: int) -> None:
        while self._held and self._held_start + len(self._held[0]) <= sample:
            self._held_start += len(self._held.popleft())

    def _open(self) -> None:
        self._turn = Windower(self.spec, start=self._held_start)
        self._turn_start, self._streak = self._held_start, 0

    def _release(self) -> list[Cut]:
        """Give the open turn what is held."""
        assert self._turn
        windows = [window for samples in self._held for window in self._turn.feed(samples)]
        self._drop_before(self._judged)
        return [*_with_audio(windows)]

    def _close(self) -> TurnEnded:
        assert self._turn
        windows = self._turn.flush()
        self._turn, self._streak, self.committed = None, 0, self._judged
        return TurnEnded(_with_audio(windows), (self._held_start - self._turn_start) / SAMPLE_RATE)


def _with_audio(windows: list[Window]) -> tuple[Window, ...]:
    return tuple(window for window in windows if len(window.samples))


def _samples(milliseconds: int) -> int:
    return milliseconds * SAMPLE_RATE // 1000


def _milliseconds(samples: int) -> int:
    return samples * 1000 // SAMPLE_RATE
