"""How long the page takes to answer in an hour's transcript, against a minute's. Needs Chromium.

.venv/bin/python benchmarks/page.py
"""

import json
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from machine import processor
from speed import running_server, sndfile

from support.browser import chromium
from wordspan.audio.sample import TEXT, read_sample

ROUNDS = 15
NEXT_FRAME = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def files(minutes: int, folder: Path) -> list[Path]:
    """A saved transcript with three speakers, and its recording."""
    clip, texts = read_sample(), TEXT.split()
    repeats, step_s = minutes * 12, len(clip) / 16_000 / len(texts)
    words = [
        {
            "word": text,
            "start": i * step_s,
            "end": (i + 0.9) * step_s,
            "speaker": "ABC"[i // 26 % 3],
        }
        for i, text in enumerate(texts * repeats)
    ]
    contents = {
        "talk.json": json.dumps({"words": words}).encode(),
        "talk.flac": sndfile(np.tile(clip, repeats), kind="FLAC"),
    }
    for name, data in contents.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in contents]


def delays_ms(page) -> dict[str, float]:
    """From each action to the frame that shows it."""
    rng, count, taken = random.Random(0), page.locator(".word").count(), {}

    def timed(name: str, action, *args) -> None:
        started = time.perf_counter()
        action(*args)
        page.evaluate(NEXT_FRAME)
        taken.setdefault(name, []).append(1000 * (time.perf_counter() - started))

    for _ in range(ROUNDS):
        word = page.evaluate_handle(
            "(i) => document.querySelectorAll('.word')[i]", rng.randrange(count)
        )
        timed("scroll", word.evaluate, "(word) => word.scrollIntoView({ block: 'center' })")
        timed("seek", word.evaluate, "(word) => { word.focus(); word.click(); }")
        page.keyboard.press("e")
        timed("type", page.keyboard.press, "x")
        timed("keep an edit", page.keyboard.press, "Enter")
        time.sleep(1)  # The server times the edit, on the same cores.
    return {name: round(median(own)) for name, own in taken.items()}


def main() -> None:
    print(processor())
    with running_server() as server, chromium() as browser, TemporaryDirectory() as folder:
        for minutes in (1, 60):
            page = browser.new_page()
            page.goto(str(server.client.base_url))
            page.set_input_files("#file", files(minutes, Path(folder)))
            page.wait_for_selector(".word")
            print(f"{minutes:2} minutes, in ms: {delays_ms(page)}")


if __name__ == "__main__":
    main()
