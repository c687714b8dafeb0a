"""What the audio itself says of a stretch in which a model's answer is in doubt."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from wordspan.arrays import Floats
from wordspan.audio.articulation import articulated_s
from wordspan.audio.tones import Tonality
from wordspan.audio.vad import CHUNK_SAMPLES, SAMPLE_RATE, speech_probabilities
from wordspan.backends.machine import lacks_avx2

# No voice that was measured is as steady as a machine. A held "um" may pass for a note.
MACHINE_STEADINESS, NOTE_STEADINESS, TONE_PURITY = 0.975, 0.93, 0.99
SPEECH_PROBABILITY = 0.5
MIN_VOICE_S = 0.09
# No model makes up this many different words and is sure of them all. It does repeat one.
SURE_WORDS = 3


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each kind is worked out only when it is asked for."""

    samples: Floats
    start: int
    end: int

    @property
    def is_machine(self) -> bool:
        return self._tonality.steadiness >= MACHINE_STEADINESS

    @property
    def is_tonal(self) -> bool:
        return self._tonality.steadiness >= NOTE_STEADINESS or self._tonality.purity >= TONE_PURITY

    def may_be_speech(self, probability: float) -> bool:
        """Whether it is that likely anywhere. Silero stops at the first such place."""
        return any(found >= probability for found in self._probabilities())

    def has_speech(self, least_s: float) -> bool:
        is_speech = (found > SPEECH_PROBABILITY for found in self._probabilities())
        least_chunks = least_s * SAMPLE_RATE / CHUNK_SAMPLES
        return any(chunks >= least_chunks for chunks in accumulate(is_speech, initial=0))

    @cached_property
    def articulated_s(self) -> float:
        return articulated_s(self.samples[self.start : self.end], SAMPLE_RATE)

    @cached_property
    def _tonality(self) -> Tonality:
        return Tonality.of(self.samples[self.start : self.end], SAMPLE_RATE)

    def _probabilities(self) -> Iterable[float]:
        if lacks_avx2():  # Silero would crash. So whatever is no machine's tone counts as speech.
            return [1.0] * max((self.end - self.start) // CHUNK_SAMPLES, 1)
        return speech_probabilities(self.samples, self.start, self.end)
