"""The queue, the supervisor and the sharing of cores, with no model."""

import asyncio
import os
import sys
import time
from functools import partial

import numpy as np
import pytest
from greenlet import getcurrent
from hypothesis import given
from hypothesis import strategies as st

from wordspan.audio.windows import Window
from wordspan.backends.base import granted_threads
from wordspan.inference.batch import WindowBatch
from wordspan.pipeline.cores import CorePlan
from wordspan.pipeline.executor import Priority
from wordspan.processes.isolation import ChildDiedError, ChildFailedError
from wordspan.processes.offload import Offloader
from wordspan.serving.executor import PoolExecutor
from wordspan.serving.queue import MAX_FILE_WAIT_S, SPARE_WORKER_S, Call, CallQueue
from wordspan.serving.supervisor import LONGEST_DELAY_S, Backoff, Pool

ONE = CorePlan(1, 1, 1)


def test_a_call_that_keeps_killing_its_worker_fails_alone():
    async def scenario():
        pool = Pool(int, ONE, hang_s=60)  # Its state is its count of threads.
        running = asyncio.create_task(pool.run())
        fatal, faulty, fine = pool.submit(os._exit), pool.submit(len), pool.submit(str)
        results = await asyncio.gather(fatal, faulty, fine, return_exceptions=True)
        assert await pool.submit(str) == "1"
        running.cancel()
        await asyncio.wait([running])
        return results, pool.restarts

    (fatal, faulty, fine), restarts = asyncio.run(scenario())
    assert (type(fatal), type(faulty), fine, restarts) == (ChildDiedError, ChildFailedError, "1", 3)


def test_a_large_call_has_longer_before_it_counts_as_hung_and_the_next_has_not():
    async def scenario():
        pool = Pool(partial(min, 0.5), ONE, hang_s=0.01)  # Its state is how long it sleeps.
        running = asyncio.create_task(pool.run())
        await pool.submit(time.sleep, size=10_000)
        assert pool.restarts == 0
        with pytest.raises(ChildDiedError):
            await pool.submit(time.sleep)
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(scenario())


def test_restarts_back_off_until_a_call_succeeds(monkeypatch):
    delays, backoff = [], Backoff()

    async def sleep(seconds):
        delays.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    for _ in range(10):
        asyncio.run(backoff.wait())
    backoff.reset()
    asyncio.run(backoff.wait())
    assert delays == [0, 0.5, 1, 2, 4, 8, 16, 32, LONGEST_DELAY_S, LONGEST_DELAY_S, 0]


def served(names, seconds_each=0.0, cancelled=()):
    """Calls are named by their priority and a number: F1 is a final, P1 a partial, W1 a window."""

    async def order():
        done, priorities = [], {"F": Priority.FINAL, "P": Priority.PARTIAL, "W": Priority.FILE}
        queue = CallQueue(lambda: len(done) * seconds_each)
        for name in names.split():
            queue.put(call := Call(str, (name,), asyncio.Future(), priorities[name[0]]))
            if name in cancelled:
                call.future.cancel()
        while call := queue.pop():
            done += call.args
        return " ".join(done)

    return asyncio.run(order())


def test_finals_go_first_then_partials_then_files():
    assert served("W1 P1 W2 F1 P2 F2", cancelled=["P1"]) == "F1 F2 P2 W1 W2"


@pytest.mark.parametrize(
    ("priorities", "is_expected"),
    [("FILE IDLE", False), ("IDLE FILE", True), ("PARTIAL IDLE", True), ("IDLE IDLE", False)],
)
def test_jobs_leave_a_worker_only_to_streams_and_to_requests_that_met_them(priorities, is_expected):
    async def scenario():
        now_s = 0.0
        queue = CallQueue(lambda: now_s)
        for name in priorities.split():
            queue.put(Call(str, (), asyncio.Future(), Priority[name]))
        assert queue.expects_urgent == is_expected
        now_s += SPARE_WORKER_S
        assert not queue.expects_urgent

    asyncio.run(scenario())


def test_live_streams_do_not_starve_a_file():
    assert served("W1 W2 F1 F2 F3 F4 F5", MAX_FILE_WAIT_S / 2) == "F1 F2 W1 F3 F4 W2 F5"


@pytest.mark.parametrize(
    ("cores", "workers", "threads", "expected"),
    [
        (2, None, None, (2, 1, 2)),
        (8, None, None, (8, 1, 8)),
        (24, None, None, (12, 2, 16)),
        (64, None, None, (16, 4, 16)),
        (2, 3, None, (3, 1, 1)),
        (8, None, 4, (2, 4, 4)),
    ],
)
def test_cores_are_shared_among_workers(cores, workers, threads, expected):
    assert CorePlan.of(cores, workers, threads) == CorePlan(*expected)


@given(st.integers(1, 256), st.integers(1, 16), st.integers(1, 40))
def test_batches_that_come_together_use_most_cores_and_never_more(cores, most_workers, batches):
    plan, taken = CorePlan.of(cores, None, None, most_workers), 0
    for _ in range(min(batches, plan.workers)):
        threads = plan.grant(taken, min(batches, plan.workers))
        assert threads
        taken += threads
    assert min(plan.cores, batches * plan.most_threads) / 2 <= taken <= cores


def report(state, name):
    """Dies on `fatal`. Else it gives its threads, and whether it is in a pack."""
    if name == "fatal":
        os._exit(1)
    return granted_threads.get(), getcurrent().parent is not None


def test_threads_and_packs_follow_the_load_and_a_fatal_call_spoils_no_company(monkeypatch):
    async def scenario():
        pool = Pool(int, CorePlan(2, 1, 2), hang_s=60)
        running = asyncio.create_task(pool.run())
        while not all(worker.is_warm for worker in pool.workers):
            await asyncio.sleep(0.05)
        results = []
        for names in ("a", "ab", "abcd", ["a", "b", "fatal", "c"]):
            calls = [pool.submit(report, name, audio_s=3) for name in names]
            results.append(await asyncio.gather(*calls, return_exceptions=True))
        running.cancel()
        await asyncio.wait([running])
        return results

    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    alone, two, four, with_fatal = asyncio.run(scenario())
    assert (alone, two) == ([(2, False)], [(1, False)] * 2)
    assert four == [(1, False), *[(1, True)] * 3]
    assert list(map(type, with_fatal)) == [tuple, tuple, ChildDiedError, tuple]


def peaks(models, windows):
    return [float(window.samples.max()) for window in windows]


def test_the_executor_runs_any_task_and_keeps_the_order(monkeypatch):
    async def batches():
        for first in range(0, 12, 2):
            yield WindowBatch(peaks, tuple(Window(n, np.full(9, n)) for n in (first, first + 1)))

    async def scenario():
        pool = Pool(int, CorePlan(2, 1, 2), hang_s=60)
        running = asyncio.create_task(pool.run())
        executor = PoolExecutor(pool, [], Offloader(bool))
        pairs = [pair async for pair in executor.map(batches(), Priority.FILE)]
        running.cancel()
        await asyncio.wait([running])
        return [(window.start, output) for window, output in pairs]

    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))  # For a child to find this file.
    assert asyncio.run(scenario()) == [(n, n) for n in range(12)]
