import numpy as np

from support.media import noise, speech
from wordspan.audio.articulation import articulated_s
from wordspan.inference.review.rescue import MIN_ARTICULATED_S


def test_a_few_words_are_articulated_and_a_held_vowel_is_not():
    times = np.arange(24_000) / 16_000
    phase = 2 * np.pi * np.cumsum(120 - 10 * times) / 16_000
    vowel = np.hanning(len(times)) * sum(np.sin(n * phase) / n**2 for n in range(1, 30))
    assert articulated_s(np.float32(vowel / 10) + noise(1.5, 1e-4), 16_000) < MIN_ARTICULATED_S / 2
    assert articulated_s(speech()[4000:24_000], 16_000) > MIN_ARTICULATED_S
    assert articulated_s(speech()[:100], 16_000) == 0
