"""Cutting a stream of samples into windows: around long silences, and else at quiet points."""

from copy import copy
from dataclasses import dataclass, field

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, activity, power, runs

QUIET_S = 0.25
LONG_SILENCE_S = 4.0
MARGIN_S = 0.8  # Of a long silence, this much stays with the speech on either side.
# A cut is in a pause if it lies this far under the sound around it. Otherwise it may be in a word.
PAUSE_DB = 22.0
NOTHING = np.zeros(0, np.float32)
LOOKAHEAD_S = 0.8  # Of the speech after a pause. With half a second, twice as many marks are wrong.
LOOKBEHIND_PAUSE_SAMPLES = 5120


@dataclass(frozen=True)
class WindowSpec:
    sample_rate: int
    max_samples: int
    frame_samples: int
    """Windows start on multiples of this, so that all share one grid of frames."""
    overlap_samples: int = 0
    """How far both windows reach past a cut that is in no pause. A multiple of the frame."""
    looks_ahead: bool = False
    """Whether a window that ends in a pause gets a `lookahead`."""
    is_verbatim: bool = False
    """For a listener and not a model: every sample, at its own level, in blocks of any length."""


@dataclass(frozen=True, eq=False)
class Window:
    start: int
    """Where `samples` begin in the stream."""
    samples: Floats
    """Empty when the window only says that the stream up to `start` holds no more speech."""
    channel: int | None = None
    overlap: int = 0
    """How many of its last samples the next window has too."""
    lookahead: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """What follows a cut in a pause. From it a model can tell whether the sentence goes on."""
    lookbehind: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """Earlier speech, and a pause. A model hears it first, and its words are dropped."""

    @property
    def end(self) -> int:
        return self.start + len(self.samples)

    @property
    def with_lookahead(self) -> Floats:
        return np.append(self.samples, self.lookahead) if len(self.lookahead) else self.samples

    @property
    def with_context(self) -> Floats:
        return np.concatenate([self.lookbehind, self.samples, self.lookahead])


class Windower:
    """Windows that cover all that may be speech, and don't depend on how the stream was fed."""

    def __init__(self, spec: WindowSpec, channel: int | None = None, start: int = 0) -> None:
        self._spec, self._channel = spec, channel
        self._pending: list[Floats] = []
        self._start = self._end = start

    def feed(self, samples: Floats) -> list[Window]:
        """Take the next samples, and return the windows that they complete."""
        self._pending.append(samples)
        self._end += len(samples)
        windows = []
        while self._end - self._start > self._spec.max_samples:
            windows.append(self._next_window())
        return windows

    def flush(self) -> list[Window]:
        """Return whatever is pending. Feeding may go on afterwards."""
        windows = []
        while self._end > self._start:
            windows.append(self._next_window())
        return windows

    def peek(self) -> list[Window]:
        """What `flush` would return."""
        return copy(self).flush()

    def since(self, sample: int) -> Window:
        """All that is pending from about there on, uncut."""
        start = max(sample - sample % self._spec.frame_samples, self._start)
        return Window(start, np.concatenate([NOTHING, *self._pending])[start - self._start :])

    def _next_window(self) -> Window:
        samples = np.concatenate(self._pending)
        length, advance, ahead = _plan(samples, self._spec)
        start = self._start if length else self._start + advance
        self._pending, self._start = [samples[advance:]], self._start + advance
        overlap, lookahead = max(length - advance, 0), samples[length : length + ahead]
        return Window(start, samples[:length], self._channel, overlap, lookahead)


def _plan(pending: Floats, spec: WindowSpec) -> tuple[int, int, int]:
    """The next window's length, how much later the one after it begins, and its lookahead."""
    rate, frame, is_last = spec.sample_rate, spec.frame_samples, len(pending) <= spec.max_samples
    samples, step = pending[: spec.max_samples], round(STEP_S * spec.sample_rate)
    speech = activity(samples, rate)
    if is_last and not speech.any():
        return 0, len(samples), 0
    margin = round(MARGIN_S * rate)
    for start, end in runs(~speech):
        if (end - start) * STEP_S >= LONG_SILENCE_S or end - start == len(speech):
            length = start * step + margin if start else 0
            at_the_end = is_last and end == len(speech)
            advance = len(samples) if at_the_end else (end * step - margin) // frame * frame
            return length, advance, 0
    if is_last:
        return len(samples), len(samples), 0
    cut = quietest_cut(samples, spec.max_samples - spec.overlap_samples, frame, rate)
    if not _is_pause(samples, cut, rate):
        return cut + spec.overlap_samples, cut - spec.overlap_samples, 0
    if not spec.looks_ahead:
        return cut, cut, 0
    onset = _onset(samples[cut:], _power_around(samples, cut, LONG_SILENCE_S * rate), rate)
    return cut, cut, min(onset + round(LOOKAHEAD_S * rate), len(samples) - cut)


def _onset(samples: Floats, speech_power: float, sample_rate: int) -> int:
    """Where speech begins again, past any breath."""
    is_loud = power(samples, sample_rate) > speech_power / 10
    return int(is_loud.argmax()) * round(STEP_S * sample_rate)


def quietest_cut(samples: Floats, longest: int, frame: int, sample_rate: int) -> int:
    """The frame in the last third of `longest` around which a quarter second is quietest."""
    last = (longest - round(QUIET_S * sample_rate / 2)) // frame * frame
    cuts = range(last, longest * 2 // 3, -frame)
    return min(cuts, key=lambda cut: _power_around(samples, cut, QUIET_S * sample_rate))


def _is_pause(samples: Floats, cut: int, sample_rate: int) -> bool:
    around = _power_around(samples, cut, LONG_SILENCE_S * sample_rate)
    return _power_around(samples, cut, QUIET_S * sample_rate) <= around * 10 ** (-PAUSE_DB / 10)


def _power_around(samples: Floats, middle: int, width: float) -> float:
    reach = round(width / 2)
    return float(samples[max(middle - reach, 0) : middle + reach].var())
