"""This tree against an earlier commit, in turns within one run, with the default flags. Linux only.

.venv/bin/python benchmarks/earlier.py COMMIT --corpus manifest.jsonl
"""

import argparse
import asyncio
import random
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import live
from machine import memory_mb, processor
from speed import GMAC_PER_AUDIO_S, Tally, joined, running_server, sndfile, utterances

from wordspan.bundles.cache import root
from wordspan.processes.isolation import IDLE_S

# Clients, the seconds of a clip, and how many clips make a round.
LOADS = ((1, 3, 8), (1, 10, 2), (1, 30, 1), (1, 120, 1), (16, 3, 32), (16, 10, 16), (16, 30, 16))


@contextmanager
def checked_out(commit: str) -> Iterator[dict[str, str]]:
    """The environment that runs it, with a cache of its own. It is not installed, so it has no
    compiled kernels, and runs on ONNX Runtime.
    """
    with TemporaryDirectory() as folder:
        tar = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", folder], input=tar, check=True)
        yield {"PYTHONPATH": f"{folder}/app", "WORDSPAN_CACHE": str(root() / f"of-{commit}")}


def ready_s(model: str, env: dict[str, str]) -> float:
    started = time.perf_counter()
    with running_server("--model", model, env=env):
        return time.perf_counter() - started


def compare_loads(servers: list, clip, rounds: int) -> None:
    tallies = defaultdict(lambda: (Tally(), Tally()))
    for turn in range(rounds):
        for clients, seconds, count in LOADS:
            clips = [clip(seconds) for _ in range(count)]
            pairs = list(zip(servers, tallies[clients, seconds], strict=True))
            for server, tally in pairs[:: (-1) ** turn]:
                tally.run(lambda x, s=server: s.transcribe(sndfile(x))["text"], clips, clients)
    for (clients, seconds), (ours, theirs) in tallies.items():
        ratio = ours.against(theirs.speeds)
        print(f"  {clients:2} at once, {seconds:3} s: {ratio:.2f} times; {ours}; against {theirs}")
    for state in ("after the load", "idle"):
        print(f"  {state}: {'; against '.join(map(memory, servers))}")
        time.sleep(2 * IDLE_S)


def memory(server) -> str:
    own = [round(memory_mb(worker["pid"], "Anonymous")) for worker in server.workers()]
    total = sum(memory_mb(process.pid) for process in (server.process, *server.children()))
    return f"{total:.0f} MB, and each worker's own {own}"


@contextmanager
def side_by_side(model: str, envs: Sequence[dict[str, str]]) -> Iterator[list]:
    """Two servers, once their starts have been timed."""
    _, *starts_s = ([ready_s(model, env) for env in envs] for _ in range(6))
    ours_s, ratio = median(s[0] for s in starts_s), median(a / b for a, b in starts_s)
    print(f"  ready in {ours_s:.1f} s: {ratio:.2f} of the time")
    with ExitStack() as stack:
        servers = [stack.enter_context(running_server("--model", model, env=env)) for env in envs]
        for server in servers:
            server.wait_for_all_workers()
        yield servers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--model", action="append", choices=GMAC_PER_AUDIO_S)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--audio", type=Path, help="For the live streams.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--streams", type=int, nargs="*", default=[1, 2, 3, 4, 6, 8, 12, 16])
    args = parser.parse_args()
    pool = utterances(args.corpus)
    talk = live.read_audio(args.audio) if args.audio else live.built_in_speech()
    for model in args.model or GMAC_PER_AUDIO_S:
        print(f"{model}; {processor()}")
        with checked_out(args.commit) as earlier, side_by_side(model, [{}, earlier]) as servers:
            compare_loads(servers, partial(joined, pool, rng=random.Random(0)), args.rounds)
            prompt = dict(zip(("now", "before"), servers, strict=True))
            for streams in args.streams:
                for name, server in list(prompt.items()):
                    print(f"  {name:6}", end="")
                    if not asyncio.run(live.trial(live.stream_url(server.port), talk, streams, 20)):
                        del prompt[name]


if __name__ == "__main__":
    main()
