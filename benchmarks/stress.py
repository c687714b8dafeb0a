"""The trials of docs/reliability.md, against real servers on loopback. Linux only.

    .venv/bin/python benchmarks/stress.py [TRIAL...]

The last needs HAProxy 3. Nothing else should run meanwhile. Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import multiprocessing
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import aiohttp
import httpx
import numpy as np
import psutil
from machine import peak_memory_mb, processor

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.live import stream  # noqa: E402
from support.media import encode, sndfile, speech  # noqa: E402
from support.servers import Server, half_sent, running_server, wait_for  # noqa: E402

RATE, QUEUE = 16_000, 64
OPENAI = "/v1/audio/transcriptions"
CODECS = [
    ("wav", "pcm_s16le"), ("flac", "flac"), ("mp3", "libmp3lame"), ("ipod", "aac"),
    ("adts", "aac"), ("ogg", "libopus"), ("webm", "libopus"), ("aiff", "pcm_s16be"),
]  # fmt: skip


def talk(seconds: float) -> np.ndarray:
    return np.resize(speech(), round(seconds * RATE))


def timed(function: Callable[[], object]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def mixed_requests(server: Server) -> list[Callable[[], object]]:
    def post(route: str, audio: bytes, **fields: str) -> tuple[int, str]:
        reply = server.client.post(route, files={"file": audio}, data=fields)
        return reply.status_code, reply.text

    files = [encode(talk(2 + i / 2), RATE, *codec) for i, codec in enumerate(CODECS)]
    forms = ["json", "text", "srt", "verbose_json"]
    return [
        *(partial(post, "/transcribe", file) for file in [*files, sndfile(talk(40)), b"no audio"]),
        *(partial(post, OPENAI, f, response_format=x) for f, x in zip(files, forms, strict=False)),
        partial(post, OPENAI, files[4], stream="true"),
        partial(stream, server, talk(5)),
    ]


def kills() -> bool:
    with running_server() as server, ThreadPoolExecutor(9) as clients:
        requests, is_over, rng = mixed_requests(server), threading.Event(), random.Random(0)
        calm = {request: request() for request in requests}

        def kill() -> None:
            while not is_over.wait(rng.uniform(7, 13)):
                with suppress(psutil.NoSuchProcess, IndexError):
                    psutil.Process(
                        rng.choice([w["pid"] for w in server.workers() if w["pid"]])
                    ).kill()

        clients.submit(kill)
        try:
            equal = sum(clients.map(lambda r: r() == calm[r], rng.choices(requests, k=500)))
        finally:
            is_over.set()
        killed = server.metric("wordspan_worker_restarts_total")
    print(f"{equal} of 500 answers equal a calm run's, with {killed:.0f} workers killed")
    return equal == 500 and killed > 0


def flood(url: str) -> Counter[int]:
    async def post(client: aiohttp.ClientSession) -> int:
        async with client.post(url, data=clip) as reply:
            await reply.read()
            return reply.status

    async def run() -> Counter[int]:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
            return Counter(await asyncio.gather(*(post(client) for _ in range(10 * QUEUE))))

    clip = sndfile(talk(3))
    return asyncio.run(run())


def overload() -> bool:
    """The flood has a process of its own, so that it doesn't slow the prober's clock."""
    spawn = multiprocessing.get_context("spawn")
    with running_server("--max-queue", QUEUE) as server, ProcessPoolExecutor(1, spawn) as other:
        other.submit(talk, 0).result()
        statuses, probes_s = other.submit(flood, f"{server.client.base_url}/transcribe"), []
        while not statuses.done():
            probes_s.append(timed(lambda: server.client.get("/health").raise_for_status()))
            time.sleep(0.01)
    p99_ms, worst_ms = 1000 * np.percentile(probes_s, [99, 100])
    print(
        f"statuses {dict(statuses.result())}; /health p99 {p99_ms:.0f} ms and at worst "
        f"{worst_ms:.0f} ms, of {len(probes_s)} probes"
    )
    return set(statuses.result()) == {200, 429} and p99_ms < 100


def fairness() -> bool:
    clip, window, hour = (sndfile(talk(seconds)) for seconds in (3, 30.7, 3600))
    with running_server() as server:
        alone_s = np.median([timed(partial(server.transcribe, clip)) for _ in range(5)])
        window_s = max(timed(partial(server.transcribe, window)) for _ in range(3))
        with half_sent(server, hour, len(hour)):
            server.wait_until_busy()
            waits_s = []
            for pause in np.linspace(0, window_s, 12):
                time.sleep(pause)
                waits_s.append(timed(partial(server.transcribe, clip)) - alone_s)
            assert server.metric("wordspan_queue_depth") == 1
    print(f"the clip waited {max(waits_s):.2f} s at most; a window takes {window_s:.2f} s")
    return max(waits_s) <= window_s


def scaling() -> bool:
    def run(minutes: int) -> tuple[float, float]:
        audio = sndfile(talk(60 * minutes), kind="FLAC")
        with running_server() as server:
            seconds = timed(partial(server.transcribe, audio))
            pids = [server.process.pid, *(child.pid for child in server.children())]
            return seconds, sum(map(peak_memory_mb, pids))

    (short_s, short_mb), (long_s, long_mb) = run(10), run(100)
    print(
        f"{short_s:.1f} s and {long_s:.1f} s: {long_s / short_s:.1f} times; "
        f"{short_mb:.0f} MB and {long_mb:.0f} MB: {long_mb / short_mb - 1:.1%} more"
    )
    return long_s <= 11 * short_s and long_mb <= 1.2 * short_mb


def corrupted(file: bytes, rng: random.Random) -> bytes:
    """Half of the damage is to the header, where a byte counts for most."""
    data = bytearray(file)
    for _ in range(rng.choice([1, 1, 2, 5, 20])):
        at, size = rng.randrange(rng.choice([96, len(data) + 1])), rng.choice([1, 2, 4, 64, 2000])
        filler = rng.choice([rng.randbytes(size), bytes(size), b"\xff" * size, b""])
        data[at : at + rng.choice([size, size, size, 0])] = filler
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.2 else data)


def corruption() -> bool:
    files, rng = [encode(talk(1.6), RATE, *codec) for codec in CODECS], random.Random(0)
    statuses, slowest_s = Counter(), 0.0
    with running_server() as server:
        for _ in range(1000):
            reply = server.client.post("/transcribe", content=corrupted(rng.choice(files), rng))
            statuses[reply.status_code] += 1
            slowest_s = max(slowest_s, reply.elapsed.total_seconds())
        is_well, replaced = server.is_ready(), server.log.count("Replacing")
    print(f"statuses {dict(statuses)}; the slowest {slowest_s:.1f} s; {replaced} children replaced")
    return is_well and set(statuses) <= {200, 400, 413} and slowest_s < 30


@contextmanager
def haproxy(replicas: list[Server]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    ports = (replica.port for replica in replicas)
    config = (ROOT / "deploy/haproxy.cfg").read_text().replace("bind :8080", f"bind {address}")
    config = re.sub(r"192\.0\.2\.\d+:8000", lambda _: f"127.0.0.1:{next(ports)}", config)

    def is_up() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/ready", trust_env=False).is_success
        return False

    with tempfile.NamedTemporaryFile("w") as file:
        print(config, file=file, flush=True)
        with subprocess.Popen(["haproxy", "-db", "-f", file.name], stdout=subprocess.DEVNULL) as it:
            try:
                wait_for(is_up, 30)
                yield f"http://{address}"
            finally:
                it.terminate()


def replicas() -> bool:
    clip, statuses = sndfile(talk(3)), []

    def post(url: str) -> object:
        while True:
            reply = httpx.post(f"{url}/transcribe", content=clip, timeout=600, trust_env=False)
            statuses.append(reply.status_code)
            if reply.status_code not in (429, 503):
                return reply.json()
            time.sleep(float(reply.headers["Retry-After"]))

    one_core = partial(running_server, "--workers", 1, "--threads", 1)
    with one_core() as stopped, one_core() as kept, haproxy([stopped, kept]) as url:
        calm = kept.transcribe(clip)
        with ThreadPoolExecutor(12) as clients:
            answers = [clients.submit(post, url) for _ in range(150)]
            wait_for(lambda: len(statuses) >= 50 and stopped.metric("wordspan_queue_depth"))
            stopped.process.terminate()
        right = sum(not answer.exception() and answer.result() == calm for answer in answers)
        exit_status = stopped.process.wait(30)
    print(f"{right} of 150 right; statuses {dict(Counter(statuses))}; exit status {exit_status}")
    return right == 150 and exit_status == 0


TRIALS = {f.__name__: f for f in (kills, overload, fairness, scaling, corruption, replicas)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", help=f"Of: {', '.join(TRIALS)}. The default is all.")
    names = parser.parse_args().trials or list(TRIALS)
    if not set(names) <= set(TRIALS) or ("replicas" in names and not shutil.which("haproxy")):
        parser.error("name trials that exist, and install HAProxy for `replicas`")
    print(processor())
    missed = []
    for name in names:
        print(f"{name}: ", end="", flush=True)
        missed += [] if TRIALS[name]() else [name]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
