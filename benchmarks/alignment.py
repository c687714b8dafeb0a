"""Aligning 60 minutes against 6: the time, and the peak memory of the whole process. Linux only.

The audio is the built-in clip, repeated, unless a recording and its text are given to repeat:

    python benchmarks/alignment.py [AUDIO TEXT_FILE]
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import soundfile
from machine import peak_memory_mb, processor

import wordspan
from wordspan.audio.sample import PATH, TEXT

MINUTES = (6, 60, 6)  # The machine's speed drifts, so the short run goes on both sides.


def write_repeated(audio: Path, minutes: int, target: Path) -> float:
    """Returns how many times the audio went in."""
    samples, rate = soundfile.read(audio, dtype="int16", always_2d=True)
    wanted = minutes * 60 * rate
    with soundfile.SoundFile(target, "w", rate, samples.shape[1]) as file:
        for start in range(0, wanted, len(samples)):
            file.write(samples[: wanted - start])
    return wanted / len(samples)


def main() -> None:
    audio, text = PATH, TEXT
    if sys.argv[1:]:
        audio, text = Path(sys.argv[1]), Path(sys.argv[2]).read_text("utf-8-sig")
    print(processor())
    transcriber, words, seconds = wordspan.load(), text.split(), []
    transcriber.align(PATH, TEXT)
    for minutes in MINUTES:
        with tempfile.TemporaryDirectory() as folder:
            repeats = write_repeated(audio, minutes, path := Path(folder) / "long.wav")
            script = (words * (int(repeats) + 1))[: round(len(words) * repeats)]
            started = time.perf_counter()
            aligned = transcriber.align(path, " ".join(script))
            seconds.append(time.perf_counter() - started)
        sure = sum(word.confidence > 0.5 for word in aligned.words)
        print(f"{minutes} min: {seconds[-1]:.1f} s, {sure} of {len(script)} words sure", end=", ")
        print(f"peak memory {peak_memory_mb(os.getpid()):.0f} MB")
    print(f"The time grows {seconds[1] / fmean(seconds[::2]):.1f} times.")


if __name__ == "__main__":
    main()
