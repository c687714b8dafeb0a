"""Cutting a live stream into turns, and each turn into windows.

A speech detector says when a turn is announced and when it ends, but never what the model hears.
Any other sound opens a tentative turn, which counts only if it turns out to hold words.

Nothing here depends on the size of the chunks, or on when they come.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import SILENT_DB
from wordspan.audio.sound import SHORTEST_CHUNKS, SoundDetector
from wordspan.audio.vad import CHUNK_SAMPLES, SAMPLE_RATE
from wordspan.audio.windows import Window, Windower, WindowSpec
from wordspan.pipeline.live.events import SpeechEvent, SpeechStarted, SpeechStopped

ONSET_SAMPLES = 2 * CHUNK_SAMPLES  # One chunk alone may be a click.
HYSTERESIS = 0.7  # Speech goes on until it falls to this share of the threshold.
TAIL_SAMPLES = 4000  # Of the silence that ends a turn. The rest may lead into the next.
MAX_SILENCE_MS, SAMPLES_PER_MS = 10_000, SAMPLE_RATE // 1000
# Sound this near a turn's own level may be a soft word. It puts the turn's end off, for a while.
SOFT_WORD_DB, MAX_SOFT_SAMPLES, WORD_GAP_SAMPLES = 25.0, 24_000, 3200
# A tentative turn reaches back this far, since a stream's first sound has no floor to rise from.
LEAD_SAMPLES = 12_000
ECHO_SAMPLES = 8000  # Any sound later than this is no longer the speech's own echo.


@dataclass(frozen=True)
class VadOptions:
    """How speech is told from silence, and a turn from the next."""

    threshold: float = 0.5
    prefix_ms: int = 300
    silence_ms: int = 500

    @property
    def wants_soft_speech(self) -> bool:
        """A caller who raises the threshold wants voices in the background left out."""
        return self.threshold <= VadOptions.threshold


@dataclass(frozen=True)
class TurnEnded:
    """No more audio joins the turn. Its last windows come with it."""

    windows: tuple[Window, ...]
    duration_s: float
    needs_final: bool = False
    """Even an empty one, as the sender is waiting for it."""
    held_events: tuple[SpeechEvent, ...] = ()
    """Those of a tentative turn."""


@dataclass(frozen=True)
class HeldStart:
    """Goes before a tentative turn's windows. It is due as soon as they give words."""

    event: SpeechStarted


TurnStep = SpeechStarted | HeldStart | Window | SpeechStopped | TurnEnded


@dataclass
class _Turn:
    windower: Windower
    start: int
    speech_end: int
    """Of the last chunk that the detector took for speech."""
    sound_end: int
    """The same, or that of a soft word after it."""
    peak_db: float = SILENT_DB
    late_onset: int | None = None
    """Of a sound in the closing silence that is too faint or too late to put the end off."""
    held_start: SpeechStarted | None = None
    """Set while the turn is tentative."""


class TurnSegmenter:
    def __init__(self, spec: WindowSpec) -> None:
        self.spec = spec
        self.vad_options: VadOptions | None = None
        """With none, a turn lasts until it is committed."""
        self.end = 0
        """How many samples have come."""
        self.committed = 0
        """How many of them are in turns that have ended, or were cleared."""
        self._sound = SoundDetector()
        self._unscored = np.zeros(0, np.float32)
        self._buffered: deque[Floats] = deque()  # Scored, and in no turn yet.
        self._buffer_start = self._scored = 0
        self._turn: _Turn | None = None
        self._onset_samples = 0

    def add(self, samples: Floats) -> Floats:
        """Returns the whole chunks that wait for `advance`, a row for each."""
        self.end += len(samples)
        self._unscored = np.concatenate([self._unscored, samples])
        whole = len(self._unscored) - len(self._unscored) % CHUNK_SAMPLES
        return self._unscored[:whole].reshape(-1, CHUNK_SAMPLES)

    def advance(self, probabilities: Sequence[float] | None) -> list[TurnStep]:
        """For each of those chunks, the chance that it is speech. Without them, any sound is."""
        steps = []
        for index in range(len(self._unscored) // CHUNK_SAMPLES):
            chunk, self._unscored = np.split(self._unscored, [CHUNK_SAMPLES])
            self._buffer(chunk)
            steps += self._follow(chunk, None if probabilities is None else probabilities[index])
        return steps

    @property
    def in_turn(self) -> bool:
        """In one that has been announced."""
        return self._turn is not None and not self._turn.held_start

    @property
    def is_speaking(self) -> bool:
        return self.in_turn and self._silent_samples <= ONSET_SAMPLES

    @property
    def is_pausing(self) -> bool:
        """Unless speech comes again, the turn will end with the audio that it has now."""
        return self.in_turn and self._silent_samples > TAIL_SAMPLES

    @property
    def released(self) -> int:
        """Up to where the open turn has its audio."""
        return self._buffer_start

    def since(self, sample: int) -> Window:
        assert self._turn
        return self._turn.windower.since(sample)

    def peek(self) -> tuple[Window, ...]:
        """The open turn's audio that is in no window yet."""
        return _with_audio(self._turn.windower.peek() if self._turn else [])

    def commit(self) -> list[TurnStep]:
        """End the turn here. With none open, the latest audio becomes one."""
        self._buffer_the_rest()
        (self._turn or self._open()).held_start = None
        return [*self._release(), self._close()]

    def finalize(self) -> list[TurnStep]:
        """End the turn here, as enough silence would have. With none open, an empty one ends."""
        if not self._turn:
            return [TurnEnded((), 0.0, needs_final=True)]
        steps = []
        if not self.is_pausing or self._turn.late_onset:
            self._buffer_the_rest()
            steps = self._release()
        *stopped, ended = self._stop()
        assert isinstance(ended, TurnEnded)
        return [*steps, *stopped, replace(ended, needs_final=True)]

    def end_tentative_turn(self) -> list[TurnStep]:
        if not self._turn or self.in_turn:
            return []
        self._buffer_the_rest()
        return [*self._release(), *self._stop()]

    def clear(self) -> None:
        """Forget the audio that is in no window yet."""
        self._buffer_the_rest()
        self._drop_before(self._scored)
        self._turn, self._onset_samples, self.committed = None, 0, self._scored

    @property
    def _silent_samples(self) -> int:
        return self._scored - self._turn.speech_end if self._turn else 0

    @property
    def _sound_onset(self) -> int:
        """Of a sound that has just been noticed."""
        return max(self._scored - SHORTEST_CHUNKS * CHUNK_SAMPLES, self._buffer_start)

    def _follow(self, chunk: Floats, probability: float | None) -> list[TurnStep]:
        options = self.vad_options
        if options is None:
            turn = self._turn or self._open()
            turn.held_start, turn.speech_end, turn.sound_end = None, self._scored, self._scored
            return self._release()
        is_sound = self._sound(chunk)
        probability = float(is_sound) if probability is None else probability
        is_sound = is_sound and options.wants_soft_speech
        if self.in_turn:
            return self._in_speech(probability >= HYSTERESIS * options.threshold, is_sound, options)
        is_speech = probability >= options.threshold
        self._onset_samples = self._onset_samples + CHUNK_SAMPLES if is_speech else 0
        if self._onset_samples >= ONSET_SAMPLES:
            return self._announce(options)
        return self._without_speech(is_sound, options)

    def _announce(self, options: VadOptions) -> list[TurnStep]:
        """A tentative turn becomes this one, so that a soft start stays with its sentence."""
        onset = self._scored - self._onset_samples
        if not self._turn:
            self._drop_before(onset - options.prefix_ms * SAMPLES_PER_MS)
        turn = self._turn or self._open()
        turn.held_start, turn.speech_end, turn.sound_end = None, self._scored, self._scored
        return [_started(turn, onset, options), *self._release()]

    def _without_speech(self, is_sound: bool, options: VadOptions) -> list[TurnStep]:
        if not self._turn and not is_sound:
            self._drop_before(self._scored - self.spec.max_samples)
            return []
        if not self._turn:
            self._open_tentative(self._sound_onset, options)
        assert self._turn
        if is_sound:
            self._turn.speech_end = self._turn.sound_end = self._scored
        return self._extend_or_stop(options)

    def _open_tentative(self, onset: int, options: VadOptions) -> None:
        self._drop_before(onset - max(options.prefix_ms * SAMPLES_PER_MS, LEAD_SAMPLES))
        turn = self._open()
        turn.held_start = _started(turn, onset, options)

    def _in_speech(self, is_speech: bool, is_sound: bool, options: VadOptions) -> list[TurnStep]:
        turn, level_db = self._turn, self._sound.level_db
        assert turn
        if is_speech:
            turn.speech_end = turn.sound_end = self._scored
            turn.peak_db = max(turn.peak_db, level_db)
        elif is_sound and level_db > turn.peak_db - SOFT_WORD_DB:
            turn.sound_end = min(self._scored, turn.speech_end + MAX_SOFT_SAMPLES)
        if is_sound and self._silent_samples > ECHO_SAMPLES:
            turn.late_onset = turn.late_onset or self._sound_onset
        return self._extend_or_stop(options)

    def _extend_or_stop(self, options: VadOptions) -> list[TurnStep]:
        turn = self._turn
        assert turn
        silence_samples = max(options.silence_ms * SAMPLES_PER_MS, CHUNK_SAMPLES)
        gap_samples = min(WORD_GAP_SAMPLES, silence_samples)
        is_in_word = self._scored - turn.sound_end < gap_samples
        steps = self._release() if is_in_word or self._silent_samples <= TAIL_SAMPLES else []
        if self._silent_samples >= silence_samples and not is_in_word:
            steps += self._stop()
            if turn.late_onset:
                self._open_tentative(turn.late_onset, options)
        return steps

    def _stop(self) -> list[TurnStep]:
        turn = self._turn
        assert turn
        stopped = SpeechStopped(self._scored // SAMPLES_PER_MS, edge_s=turn.sound_end / SAMPLE_RATE)
        if turn.held_start:
            return [replace(self._close(), held_events=(turn.held_start, stopped))]
        return [stopped, self._close()]

    def _buffer(self, samples: Floats) -> None:
        self._buffered.append(samples)
        self._scored += len(samples)

    def _buffer_the_rest(self) -> None:
        self._buffer(self._unscored)
        self._unscored = self._unscored[:0]

    def _drop_before(self, sample: int) -> None:
        while self._buffered and self._buffer_start + len(self._buffered[0]) <= sample:
            self._buffer_start += len(self._buffered.popleft())

    def _open(self) -> _Turn:
        windower = Windower(self.spec, start=self._buffer_start)
        self._turn = _Turn(windower, self._buffer_start, self._scored, self._scored)
        return self._turn

    def _release(self) -> list[TurnStep]:
        """Give the open turn what is buffered."""
        turn = self._turn
        assert turn
        fed = []
        for samples in self._buffered:
            fed += turn.windower.feed(samples)
        self._drop_before(self._scored)
        turn.late_onset = None
        windows = _with_audio(fed)
        return [HeldStart(turn.held_start), *windows] if windows and turn.held_start else [*windows]

    def _close(self) -> TurnEnded:
        turn = self._turn
        assert turn
        self._turn = None
        if not turn.held_start:
            self._onset_samples, self.committed = 0, self._scored
        duration_s = (self._buffer_start - turn.start) / SAMPLE_RATE
        return TurnEnded(_with_audio(turn.windower.flush()), duration_s)


def _started(turn: _Turn, onset: int, options: VadOptions) -> SpeechStarted:
    with_prefix = onset - options.prefix_ms * SAMPLES_PER_MS
    start = max(with_prefix - with_prefix % CHUNK_SAMPLES, turn.start)
    return SpeechStarted(start // SAMPLES_PER_MS, edge_s=onset / SAMPLE_RATE)


def _with_audio(windows: list[Window]) -> tuple[Window, ...]:
    return tuple(window for window in windows if len(window.samples))
