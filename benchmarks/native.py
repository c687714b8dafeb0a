"""The native backend against ONNX Runtime, on whole requests, in turns within one run. Linux only.

.venv/bin/python benchmarks/native.py --corpus manifest.jsonl
"""

import argparse
import random
from functools import partial
from pathlib import Path

from earlier import compare_loads, side_by_side
from limit import limit_gmac_per_s
from machine import processor
from speed import GMAC_PER_AUDIO_S, Tally, joined, sndfile, utterances

RUNTIMES = "native", "onnx"


def compare_with_limit(model: str, servers: list, clip, rounds: int) -> None:
    tallies, limits = [Tally() for _ in servers], []
    for _ in range(rounds):
        clips = [clip(30)]
        for server, tally in zip(servers, tallies, strict=True):
            tally.run(lambda x, s=server: s.transcribe(sndfile(x))["text"], clips)
        limits.append(limit_gmac_per_s() / GMAC_PER_AUDIO_S[model])
    shares = (f"{tally.against(limits):.0%}" for tally in tallies)
    print(f"  share of the limit at 30 s: {'; against '.join(shares)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=GMAC_PER_AUDIO_S)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    clip = partial(joined, utterances(args.corpus), rng=random.Random(0))
    for model in args.model or GMAC_PER_AUDIO_S:
        print(f"{model}; {processor()}")
        with side_by_side(model, [{}, {"WORDSPAN_RUNTIME": "onnx"}]) as servers:
            served = (server.client.get("/ready").json()["models"][0] for server in servers)
            assert tuple(entry["runtime"] for entry in served) == RUNTIMES, "One fell back"
            compare_with_limit(model, servers, clip, 3 * args.rounds)
            compare_loads(servers, clip, args.rounds)


if __name__ == "__main__":
    main()
