"""The trials of docs/reliability.md, against real servers on loopback. Linux only.

    .venv/bin/python benchmarks/stress.py [TRIAL...]

The last needs HAProxy. Nothing else should run meanwhile. Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import base64
import json
import multiprocessing
import random
import resource
import secrets
import shutil
import socket
import sqlite3
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
import httpx
import numpy as np
import psutil
from machine import peak_memory_mb, processor

from wordspan import Transcript
from wordspan.audio.sample import TEXT
from wordspan.server.app import LAST_BYTES_S
from wordspan.speakers.clustering import Voices, unit, with_count

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support import hostile, jobs  # noqa: E402
from support.live import pcm, pieces, stream  # noqa: E402
from support.media import encode, sndfile, speech  # noqa: E402
from support.servers import HAPROXY, Server, half_sent, haproxy, running_server, wait_for  # noqa: E402

RATE, QUEUE, SMALL_QUEUE = 16_000, 64, 8
JOBS, KILLS = 50, 20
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


def replicas() -> bool:
    clip, statuses = sndfile(talk(3)), []

    def post(url: str) -> object:
        reply = httpx.post(f"{url}/transcribe", content=clip, timeout=600, trust_env=False)
        statuses.append(reply.status_code)
        return reply.json()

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


def watch(url: str, pid: int, is_over: Any) -> tuple[float, float]:
    """The slowest `/health`, and the most memory that the server and its children gained, in MB."""
    processes = [psutil.Process(pid), *psutil.Process(pid).children()]
    sizes, probes_s = [], []
    with httpx.Client(trust_env=False, timeout=60) as client:
        while not is_over.is_set() or not sizes:
            sizes.append(sum(process.memory_info().rss for process in processes))
            probes_s.append(timed(lambda: client.get(f"{url}/health").raise_for_status()))
            time.sleep(0.005)
    return max(probes_s), (max(sizes) - sizes[0]) / 1e6


def bodies() -> bool:
    """Each meets a fresh server, whose address space is capped."""
    spawn, worst = multiprocessing.get_context("spawn"), np.zeros(2)
    with ProcessPoolExecutor(1, spawn) as other, spawn.Manager() as manager:
        for name, request in hostile.REQUESTS.items():
            with running_server("--wyoming-port", 0) as server:
                server.wait_for_all_workers()
                server.transcribe(sndfile(talk(5)))
                process, is_over = psutil.Process(server.process.pid), manager.Event()
                process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9,) * 2)
                other.submit(talk, 0).result()
                watched = other.submit(watch, str(server.client.base_url), process.pid, is_over)
                time.sleep(0.2)
                try:
                    status = request(server, 40 * hostile.MIB)
                finally:
                    is_over.set()
                health_s, added_mb = watched.result()
            print(f"\n  {name}: {status}, /health {health_s:.2f} s, {added_mb:+.0f} MB", end="")
            worst = np.maximum(worst, (health_s, added_mb))
    print()
    return worst[0] < 0.2 and worst[1] < 200


def texts() -> bool:
    """Long runs of one character or tag, in every route's text, at two lengths."""
    spawn, growth = multiprocessing.get_context("spawn"), 0.0
    with ProcessPoolExecutor(1, spawn) as other, spawn.Manager() as manager, running_server() as it:
        other.submit(talk, 0).result()
        is_over = manager.Event()
        watched = other.submit(watch, str(it.client.base_url), it.process.pid, is_over)
        try:
            for name, request in hostile.WITH_TEXT.items():
                short_s, long_s = (
                    max(timed(partial(request, it, hostile.runs(seed, chars))) for seed in range(9))
                    for chars in (40_000, 160_000)
                )
                print(f"\n  {name}: {short_s:.2f} s and {long_s:.2f} s at most", end="")
                growth = max(growth, long_s / max(short_s, 0.05))
        finally:
            is_over.set()
        health_s, _ = watched.result()
    print(f"\n  four times the text took {growth:.1f} times as long; /health {health_s:.2f} s")
    return growth < 6 and health_s < 0.2


def layouts() -> bool:
    """The widest subtitles against the usual ones, and merging twice the voices."""
    texts = np.resize(TEXT.split(), 6000).tolist()
    words = [{"word": w, "start": i / 4, "end": (i + 1) / 4} for i, w in enumerate(texts)]
    render = partial(Transcript.from_dict({"words": words}).render, "srt", highlight=True)
    wide_s = timed(partial(render, line_width=200, lines=4, max_cue_s=60))
    usual_s = timed(render)

    def merge(count: int) -> None:
        sums = unit(np.random.default_rng(0).normal(size=(count, 192)).astype(np.float32))
        phrases = np.repeat(sums, 4, axis=0)
        with_count([Voices(phrases, np.ones(len(phrases), np.float32), sums)], 1, 50)

    fewer_s, more_s = (timed(partial(merge, count)) for count in (120, 240))
    print(
        f"6,000 highlighted words in {wide_s:.1f} s, or {usual_s:.1f} s in the usual lines; "
        f"120 and 240 voices down to 50 in {fewer_s:.1f} s and {more_s:.1f} s"
    )
    return wide_s < 6 * usual_s and more_s < 10 * fewer_s


def slow_readers(server: Server, stack: ExitStack) -> None:
    """As many as the queue has places. None reads its audio."""
    long = sndfile(talk(300))
    for _ in range(SMALL_QUEUE):
        stack.enter_context(half_sent(server, long, len(long), path="/audio")).recv(12)


def padded(server: Server, stack: ExitStack) -> None:
    """With zeros after the audio, and with empty chunks before it, which FFmpeg has to read."""
    clip, size = sndfile(talk(3)), 32 * hostile.MIB
    for file in (clip + bytes(size), clip[:12] + b"JUNK\0\0\0\0" * (size // 8) + clip[12:]):
        stack.enter_context(half_sent(server, file, len(file)))


def abandoned(server: Server, stack: ExitStack) -> None:
    """Each client leaves during the search for its text."""
    files = {"file": sndfile(talk(60)), "text": " ".join(f"555-{n}" for n in range(700))}
    request = server.client.build_request("POST", "/align", files=files)
    body, kind = request.read(), f"Content-Type: {request.headers['content-type']}\r\n"
    with ExitStack() as clients:
        for _ in range(6):
            clients.enter_context(half_sent(server, body, len(body), kind, path="/align"))
        server.wait_until_busy()
        wait_for(lambda: time.sleep(0.3) or server.workers()[0]["state"] == "ready")


def silent(server: Server, stack: ExitStack) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for index in range(2000):
        client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        client.sendall(b"GET /health HT" * (index % 2))


def neighbours() -> bool:
    clip, window, holds = sndfile(talk(3)), sndfile(talk(30.7)), True
    for nuisance in (padded, abandoned, silent, slow_readers):
        with (
            running_server("--drain-s", 4, "--max-queue", SMALL_QUEUE) as server,
            ExitStack() as stack,
        ):
            calm_s = np.median([timed(partial(server.transcribe, clip)) for _ in range(5)])
            limit_s = 2 * calm_s + timed(partial(server.transcribe, window))
            nuisance(server, stack)
            worst_s = max(timed(partial(server.transcribe, clip)) for _ in range(5))
            server.process.terminate()
            stop_s = timed(server.process.wait)
        print(
            f"\n  {nuisance.__name__}: the clip took {worst_s:.2f} s at most, {calm_s:.2f} s in "
            f"calm, and may take {limit_s:.2f} s; SIGTERM took {stop_s:.1f} s",
            end="",
        )
        unread_s = LAST_BYTES_S if nuisance is slow_readers else 0
        holds &= worst_s <= limit_s and stop_s < 5 + unread_s
    print()
    return holds


def interruption() -> bool:
    """Turns at their own pace, while eight long files keep the model busy."""
    turn, long = np.pad(speech(24_000)[:62_000], (0, 24_000)), sndfile(talk(600))
    onset_s, turn_s = np.flatnonzero(np.abs(turn) > 0.02)[0] / 24_000, len(turn) / 24_000
    with running_server() as server, ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(half_sent(server, long, len(long)))
        client = stack.enter_context(server.connect("/v1/realtime"))
        started, delays_s = time.perf_counter(), []

        def speak() -> None:
            for index, piece in enumerate(pieces(pcm(np.tile(turn, 8)), 2400), 1):
                time.sleep(max(started + index * 0.05 - time.perf_counter(), 0))
                audio = base64.b64encode(piece).decode()
                client.send(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))

        stack.enter_context(ThreadPoolExecutor(1)).submit(speak)
        while len(delays_s) < 8:
            if json.loads(client.recv())["type"].endswith("speech_started"):
                delays_s.append(time.perf_counter() - started - len(delays_s) * turn_s - onset_s)
    print(f"speech_started came {max(delays_s):.2f} s after the speech at most, in 8 turns")
    return max(delays_s) <= 0.5


def job_kills() -> bool:
    """Each server is killed at a random time after its start, or after it is ready."""
    rng, ids, kills_at_work = random.Random(0), {}, 0
    files = [jobs.in_windows(rng.randint(1, 8), seed) for seed in range(10)]
    with TemporaryDirectory() as data:
        start = partial(running_server, "--data-dir", data)
        for _ in range(KILLS):
            with start(ready=rng.random() < 0.9) as server, suppress(httpx.TransportError):
                threading.Timer(rng.uniform(0, 3), server.process.kill).start()
                for index in [i for i in range(JOBS) if i not in ids][:5]:
                    if (reply := jobs.post(server, files[index % 10], f"{index}")).is_success:
                        ids[index] = reply.json()["id"]
                server.process.wait()
            kills_at_work += any(Path(data).glob("jobs/*/work"))
        with start() as server:
            again = [jobs.submit(server, files[i % 10], key=f"{i}") for i in range(JOBS)]
            calm = [jobs.direct(server, file) for file in files]
            right = sum(jobs.result(server, id) == calm[i % 10] for i, id in enumerate(again))
            stored = len(jobs.listed(server, limit=1000)["data"])
    print(f"{right} of {stored} stored jobs right; {kills_at_work} of {KILLS} kills were at work")
    return right == stored == JOBS and all(again[index] == id for index, id in ids.items())


def job_cost() -> bool:
    def as_job(audio: bytes) -> None:
        job_id = jobs.submit(server, audio)
        while server.client.get(f"/jobs/{job_id}").json()["status"] != "done":
            time.sleep(0.1)
        jobs.result(server, job_id)

    clip, window, long = (sndfile(talk(seconds)) for seconds in (3, 30.7, 240))
    with running_server() as server:
        as_job(clip)
        direct = partial(jobs.direct, server, long)
        ratio = np.median([timed(partial(as_job, long)) / timed(direct) for _ in range(5)])
        alone_s = np.median([timed(partial(server.transcribe, clip)) for _ in range(5)])
        window_s = max(timed(partial(server.transcribe, window)) for _ in range(3))
        for _ in range(10):
            jobs.submit(server, long)
        pauses_s, request = np.linspace(0, 4, 10), partial(server.transcribe, clip)
        added_s = max(time.sleep(pause_s) or timed(request) - alone_s for pause_s in pauses_s)
    print(
        f"a lone job takes {ratio:.3f} times a request's time; ten jobs add {added_s:.2f} s to a "
        f"clip at most, and a window takes {window_s:.2f} s"
    )
    return ratio <= 1.05 and added_s <= window_s


def job_lists() -> bool:
    """The stores are filled with copies of one finished job."""

    def list_ms(count: int, query: dict[str, str]) -> float:
        page = partial(jobs.listed, servers[count], **query)
        return 1000 * timed(page)

    with ExitStack() as stack:
        servers = {count: stack.enter_context(with_stored_jobs(count)) for count in (1000, 10_000)}
        ratios = []
        for query in ({}, {"status": "done"}, {"status": "failed"}):
            few_ms, many_ms = np.median(
                [[list_ms(n, query) for n in servers] for _ in range(50)], 0
            )
            print(f"\n  {query}: {few_ms:.1f} ms and {many_ms:.1f} ms", end="")
            ratios.append(many_ms / few_ms)
    print()
    return max(ratios) < 1.3


@contextmanager
def with_stored_jobs(count: int) -> Iterator[Server]:
    with TemporaryDirectory() as data:
        with running_server("--data-dir", data, "--workers", 1) as server:
            jobs.result(server, first := jobs.submit(server, sndfile(talk(3))))
        with closing(sqlite3.connect(f"{data}/jobs.sqlite")) as database, database:
            database.execute("CREATE TEMP TABLE copy AS SELECT * FROM workflow_status")
            for _ in range(count - 1):
                copy = f"job_{secrets.token_hex(16)}"
                shutil.copytree(f"{data}/jobs/{first}", f"{data}/jobs/{copy}")
                database.execute(
                    "UPDATE copy SET workflow_uuid = ?, created_at = created_at - 1000", [copy]
                )
                database.execute("INSERT INTO workflow_status SELECT * FROM copy")
        with running_server("--data-dir", data, "--workers", 1) as server:
            assert server.metric("wordspan_jobs", status="done") == count
            yield server


ALL = (
    kills,
    overload,
    fairness,
    bodies,
    texts,
    layouts,
    neighbours,
    interruption,
    scaling,
    corruption,
    job_kills,
    job_cost,
    job_lists,
    replicas,
)
TRIALS = {trial.__name__: trial for trial in ALL}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", help=f"Of: {', '.join(TRIALS)}. The default is all.")
    names = parser.parse_args().trials or list(TRIALS)
    if not set(names) <= set(TRIALS) or ("replicas" in names and not HAPROXY):
        parser.error("name trials that exist, and install HAProxy for `replicas`")
    print(processor())
    missed = []
    for name in names:
        print(f"{name}: ", end="", flush=True)
        missed += [] if TRIALS[name]() else [name]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
