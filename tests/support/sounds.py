"""Seeded sounds that are no speech: what a telephone line or a film's score holds."""

import numpy as np

from support.media import SAMPLE_RATE as RATE
from support.media import music

KEYPAD_HZ = (697, 770, 852, 941), (1209, 1336, 1477)
CALL_TONES = [  # The frequencies, and the seconds on and off.
    ((440, 480), 2, 4),
    ((400, 450), 0.4, 0.2),
    ((425,), 1, 4),
    ((480, 620), 0.5, 0.5),
    ((480, 620), 0.25, 0.25),
    ((350, 440), 3, 0.1),
]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def tone(frequencies_hz, seconds, fade_s=0.005):
    t = np.arange(round(seconds * RATE)) / RATE
    gate = np.minimum(np.minimum(t, t[::-1]) / fade_s, 1)
    return gate * np.mean([np.sin(2 * np.pi * hz * t) for hz in frequencies_hz], axis=0)


def beep(rng):
    hz, overtones = 200 * 2 ** rng.uniform(0, 3.5), rng.choice([1, 1, 3, 5])
    sound = tone(
        [k * hz for k in range(1, overtones + 1, 2) if k * hz < 7000], rng.uniform(0.1, 1.5)
    )
    return np.concatenate([silence(rng.uniform(0, 2)), sound, silence(rng.uniform(0, 2))])


def keypad(rng):
    keys = ([rng.choice(row) for row in KEYPAD_HZ] for _ in range(rng.integers(1, 12)))
    parts = [[silence(rng.uniform(0.04, 0.4)), tone(key, rng.uniform(0.06, 0.3))] for key in keys]
    return np.concatenate([*(part for pair in parts for part in pair), silence(0.3)])


def ringing(rng):
    frequencies_hz, on_s, off_s = CALL_TONES[rng.integers(len(CALL_TONES))]
    return np.tile(np.append(tone(frequencies_hz, on_s), silence(off_s)), rng.integers(1, 4))


def siren(rng):
    t = np.arange(rng.integers(2, 6) * RATE) / RATE
    hz = rng.uniform(600, 1100) * (1 + 0.3 * np.sin(2 * np.pi * rng.uniform(0.3, 3) * t))
    return np.sin(2 * np.pi * np.cumsum(hz) / RATE)


def chords(rng):
    return music(rng.integers(3, 9) * RATE, 0.25, seed=rng.integers(1000))


def melody(rng):
    """One plucked or bowed voice, in the range of a human one, over a drum or alone."""
    root_hz, decay, vibrato = rng.uniform(110, 330), rng.choice([0, 3, 8]), rng.choice([0, 0.006])
    drum, notes = rng.choice([0, 0.5]), []
    for step in rng.choice([0, 2, 4, 5, 7, 9, 12], rng.integers(4, 20)):
        t = np.arange(round(rng.choice([0.15, 0.3, 0.6]) * RATE)) / RATE
        hz = root_hz * 2 ** (step / 12) * (1 + vibrato * np.sin(2 * np.pi * 5.5 * t))
        phase = 2 * np.pi * np.cumsum(hz) / RATE
        note = sum(np.sin(k * phase) / k for k in range(1, 9)) * np.exp(-decay * t)
        note = note + drum * rng.normal(0, 1, len(t)) * np.exp(-40 * t)
        notes.append(note * np.minimum(np.minimum(t, t[::-1]) / 0.01, 1) / 3)
    return np.concatenate(notes)


KINDS = (beep, keypad, ringing, siren, chords, melody)


def sound(kind, seed):
    """At a random level, over digital silence or a line's hiss."""
    rng = np.random.default_rng(seed)
    samples = kind(rng) * 10 ** rng.uniform(-1.5, -0.2)
    return (samples + rng.normal(0, rng.choice([0, 1e-4, 1e-3]), len(samples))).astype(np.float32)
