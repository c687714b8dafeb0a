"""Cutting a live stream into turns, and each turn into windows.

Nothing here depends on the size of the chunks, or on when they come.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.vad import CHUNK_SAMPLES, SAMPLE_RATE, Vad
from wordspan.audio.windows import Window, Windower, WindowSpec
from wordspan.pipeline.live.events import SpeechStarted, SpeechStopped

ONSET_SAMPLES = 2 * CHUNK_SAMPLES  # One chunk alone may be a click.
HYSTERESIS = 0.7  # Speech goes on until it falls to this share of the threshold.
TAIL_SAMPLES = 4000  # Of the silence that ends a turn. The rest may lead into the next.
MAX_SILENCE_MS, SAMPLES_PER_MS = 10_000, SAMPLE_RATE // 1000


@dataclass(frozen=True)
class VadOptions:
    """How speech is told from silence, and a turn from the next."""

    threshold: float = 0.5
    prefix_ms: int = 300
    silence_ms: int = 500


@dataclass(frozen=True)
class TurnEnded:
    """No more audio joins the turn. Its last windows come with it."""

    windows: tuple[Window, ...]
    duration_s: float
    needs_final: bool = False
    """Even an empty one, as the sender is waiting for it."""


TurnStep = SpeechStarted | Window | SpeechStopped | TurnEnded


class TurnSegmenter:
    def __init__(
        self, spec: WindowSpec, make_vad: Callable[[], Callable[[Floats], float]] = Vad
    ) -> None:
        self.spec = spec
        self.vad_options: VadOptions | None = None
        """With none, a turn lasts until it is committed."""
        self.end = 0
        """How many samples have come."""
        self.committed = 0
        """How many of them are in turns that have ended, or were cleared."""
        self._make_vad = make_vad
        self._vad: Callable[[Floats], float] | None = None
        self._unscored = np.zeros(0, np.float32)  # Less than a chunk.
        self._buffered: deque[Floats] = deque()  # Scored, and in no turn yet.
        self._buffer_start = self._scored = 0
        self._turn: Windower | None = None
        self._turn_start = 0
        self._run_length = 0  # Samples of silence in a turn, or of speech outside one.

    def feed(self, samples: Floats) -> list[TurnStep]:
        self.end += len(samples)
        pending = np.concatenate([self._unscored, samples])
        whole = len(pending) - len(pending) % CHUNK_SAMPLES
        self._unscored = pending[whole:]
        chunks = pending[:whole].reshape(-1, CHUNK_SAMPLES)
        return [step for chunk in chunks for step in self._score(chunk)]

    @property
    def in_turn(self) -> bool:
        return self._turn is not None

    @property
    def is_speaking(self) -> bool:
        return self.in_turn and self._run_length <= ONSET_SAMPLES

    @property
    def is_pausing(self) -> bool:
        """Unless speech comes again, the turn will end with the audio that it has now."""
        return self.in_turn and self._run_length > TAIL_SAMPLES

    @property
    def released(self) -> int:
        """Up to where the open turn has its audio."""
        return self._buffer_start

    def since(self, sample: int) -> Window:
        assert self._turn
        return self._turn.since(sample)

    def peek(self) -> tuple[Window, ...]:
        """The open turn's audio that is in no window yet."""
        return _with_audio(self._turn.peek() if self._turn else [])

    def commit(self) -> list[TurnStep]:
        """End the turn here. With none open, the latest audio becomes one."""
        self._buffer_the_rest()
        if not self._turn:
            self._open()
        return [*self._release(), self._close()]

    def finalize(self) -> list[TurnStep]:
        """End the turn here, as enough silence would have. With none open, an empty one ends."""
        if not self._turn:
            return [TurnEnded((), 0.0, needs_final=True)]
        stopped, steps = self._stopped(), []
        if not self.is_pausing:
            self._buffer_the_rest()
            steps = self._release()
        return [*steps, stopped, replace(self._close(), needs_final=True)]

    def clear(self) -> None:
        """Forget the audio that is in no window yet."""
        self._buffer_the_rest()
        self._drop_before(self._scored)
        self._turn, self._run_length, self.committed = None, 0, self._scored

    def _score(self, chunk: Floats) -> list[TurnStep]:
        self._buffer(chunk)
        if self.vad_options is None:
            if not self._turn:
                self._open()
            self._run_length = 0
            return self._release()
        self._vad = self._vad or self._make_vad()
        follow = self._in_speech if self._turn else self._in_silence
        return follow(self._vad(chunk), self.vad_options)

    def _in_silence(self, probability: float, options: VadOptions) -> list[TurnStep]:
        is_speech = probability >= options.threshold
        self._run_length = self._run_length + CHUNK_SAMPLES if is_speech else 0
        if self._run_length < ONSET_SAMPLES:
            self._drop_before(self._scored - self.spec.max_samples)
            return []
        onset = self._scored - self._run_length
        self._drop_before(onset - options.prefix_ms * SAMPLES_PER_MS)
        self._open()
        started = SpeechStarted(self._turn_start // SAMPLES_PER_MS, edge_s=onset / SAMPLE_RATE)
        return [started, *self._release()]

    def _in_speech(self, probability: float, options: VadOptions) -> list[TurnStep]:
        is_speech = probability >= HYSTERESIS * options.threshold
        self._run_length = 0 if is_speech else self._run_length + CHUNK_SAMPLES
        steps = self._release() if self._run_length <= TAIL_SAMPLES else []
        if not is_speech and self._run_length >= options.silence_ms * SAMPLES_PER_MS:
            steps += [self._stopped(), self._close()]
        return steps

    def _stopped(self) -> SpeechStopped:
        edge_s = (self._scored - self._run_length) / SAMPLE_RATE
        return SpeechStopped(self._scored // SAMPLES_PER_MS, edge_s=edge_s)

    def _buffer(self, samples: Floats) -> None:
        self._buffered.append(samples)
        self._scored += len(samples)

    def _buffer_the_rest(self) -> None:
        self._buffer(self._unscored)
        self._unscored = self._unscored[:0]

    def _drop_before(self, sample: int) -> None:
        while self._buffered and self._buffer_start + len(self._buffered[0]) <= sample:
            self._buffer_start += len(self._buffered.popleft())

    def _open(self) -> None:
        self._turn = Windower(self.spec, start=self._buffer_start)
        self._turn_start, self._run_length = self._buffer_start, 0

    def _release(self) -> list[TurnStep]:
        """Give the open turn what is buffered."""
        assert self._turn
        windows = [window for samples in self._buffered for window in self._turn.feed(samples)]
        self._drop_before(self._scored)
        return [*_with_audio(windows)]

    def _close(self) -> TurnEnded:
        assert self._turn
        windows = self._turn.flush()
        self._turn, self._run_length, self.committed = None, 0, self._scored
        duration_s = (self._buffer_start - self._turn_start) / SAMPLE_RATE
        return TurnEnded(_with_audio(windows), duration_s)


def _with_audio(windows: list[Window]) -> tuple[Window, ...]:
    return tuple(window for window in windows if len(window.samples))
