"""How `wordspan convert` starts, and how it grows from an hour's transcript to ten hours'.

.venv/bin/python benchmarks/documents.py
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from machine import processor

from wordspan.audio.sample import TEXT

WORD_S = 0.36
EDITS = "--rename", "A=Dr. Lee", "--hide", "in time", "--numbers", "digits", "--no-fillers"


def saved_answer(seconds: float) -> str:
    rng, texts = random.Random(0), f"Um, twenty five. {TEXT}".split()
    words = [
        {"word": texts[i % len(texts)], "start": i * WORD_S, "end": (i + 0.9) * WORD_S}
        | {"speaker": "AB"[i // 400 % 2], "confidence": rng.choice([0.5, *[1] * 9])}
        for i in range(round(seconds / WORD_S))
    ]
    return json.dumps({"words": words, "language": "en"})


def convert(path: Path, *flags: str) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "wordspan", "convert", path, "--overwrite", *flags]
    started = time.perf_counter()
    process = subprocess.Popen([*command, "--output-dir", path.parent], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def main() -> None:
    print(processor())
    with TemporaryDirectory() as folder:
        path = Path(folder, "talk.json")
        for name, seconds in ("10 s", 10), ("1 hour", 3600), ("10 hours", 36_000):
            path.write_text(saved_answer(seconds))
            for flags in ("--format", "md"), ("--format", "docx"), ("--format", "docx", *EDITS):
                time_s, memory_mb = convert(path, *flags)
                print(f"{name:9}{time_s:6.2f} s {memory_mb:5.0f} MB  {' '.join(flags)}")


if __name__ == "__main__":
    main()
