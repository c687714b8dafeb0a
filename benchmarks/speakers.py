"""What `speakers` adds to a request, and how that grows with its length. Linux only.

.venv/bin/python benchmarks/speakers.py --corpus manifest.jsonl
"""

import argparse
import random
import time
from pathlib import Path
from statistics import median

from machine import memory_mb, processor
from speed import joined, running_server, sndfile, utterances

SHORT_S, ROUNDS = 120, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    pool, rng = utterances(parser.parse_args().corpus), random.Random(0)
    short, long = (
        sndfile(joined(pool, s, rng).samples, kind="FLAC") for s in (SHORT_S, 10 * SHORT_S)
    )
    print(processor())
    with running_server() as server:

        def run(audio: bytes, **options: str) -> tuple[float, float]:
            """Its time, and the memory of all the processes after it."""
            started = time.perf_counter()
            server.transcribe(audio, **options)
            pids = (process.pid for process in (server.process, *server.children()))
            return time.perf_counter() - started, sum(map(memory_mb, pids))

        server.wait_for_all_workers()
        run(short, speakers="auto")
        rounds = [(run(short), run(short, speakers="auto")) for _ in range(ROUNDS)]
        short_s, short_mb = median(r[1][0] for r in rounds), rounds[-1][1][1]
        long_s, long_mb = run(long, speakers="auto")
    print(f"Added time: {median(b[0] / a[0] for a, b in rounds) - 1:.0%}")
    print(f"Ten times as long: {long_s / short_s:.1f} times, {long_mb / short_mb - 1:+.0%} memory")


if __name__ == "__main__":
    main()
