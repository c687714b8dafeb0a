"""The queue, the supervisor and the sharing of cores, with no model."""

import asyncio
import os
import time
from functools import partial

import pytest

from wordspan.child import ChildDiedError, ChildFailedError
from wordspan.cores import quotas, share
from wordspan.pool.queue import FILE_TURN_S, Call, CallQueue, Priority
from wordspan.pool.supervisor import LONGEST_DELAY_S, Backoff, Pool


def test_a_call_that_keeps_killing_its_worker_fails_alone():
    async def scenario():
        pool = Pool(int, 1, hang_s=60)  # Its host is the number 0.
        running = asyncio.create_task(pool.run())
        fatal, faulty, fine = pool.submit(os._exit), pool.submit(len), pool.submit(str)
        results = await asyncio.gather(fatal, faulty, fine, return_exceptions=True)
        assert await pool.submit(str) == "0"
        running.cancel()
        await asyncio.wait([running])
        return results, pool.restarts

    (fatal, faulty, fine), restarts = asyncio.run(scenario())
    assert (type(fatal), type(faulty), fine, restarts) == (ChildDiedError, ChildFailedError, "0", 3)


def test_a_large_call_has_longer_before_it_counts_as_hung_and_the_next_has_not():
    async def scenario():
        pool = Pool(partial(float, 0.5), 1, hang_s=0.01)  # Its host is how long it sleeps.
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


def served(names, seconds_each=0.0, withdrawn=()):
    """Calls are named by their priority and a number: F1 is a final, P1 a partial, W1 a window."""

    async def order():
        done, priorities = [], {"F": Priority.FINAL, "P": Priority.PARTIAL, "W": Priority.FILE}
        queue = CallQueue(lambda: len(done) * seconds_each)
        for name in names.split():
            queue.put(call := Call(str, (name,), asyncio.Future(), priorities[name[0]]))
            if name in withdrawn:
                call.future.cancel()
        while call := queue.pop():
            done += call.args
        return " ".join(done)

    return asyncio.run(order())


def test_finals_go_first_then_partials_then_files():
    assert served("W1 P1 W2 F1 P2 F2", withdrawn=["P1"]) == "F1 F2 P2 W1 W2"


def test_live_streams_do_not_starve_a_file():
    assert served("W1 W2 F1 F2 F3 F4 F5", FILE_TURN_S / 2) == "F1 F2 W1 F3 F4 W2 F5"


@pytest.mark.parametrize(
    ("cores", "workers", "threads", "expected"),
    [
        (2, None, None, (1, 2)),
        (8, None, None, (2, 4)),
        (64, None, None, (4, 16)),
        (2, 3, None, (3, 1)),
        (2, None, 1, (2, 1)),
    ],
)
def test_cores_are_shared_among_workers(cores, workers, threads, expected):
    assert share(cores, workers, threads) == expected


V1_QUOTA, V1_PERIOD = "cpu,cpuacct/cpu.cfs_quota_us", "cpu,cpuacct/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/\n", {"cpu.max": "max 100000\n"}, []),
        ("0::/a/b\n", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "50000 100000"}, [4, 1]),
        ("5:memory:/x\n3:cpu,cpuacct:/x\n", {V1_QUOTA: "300000\n", V1_PERIOD: "100000\n"}, [3]),
        ("3:cpu,cpuacct:/\n", {V1_QUOTA: "-1\n", V1_PERIOD: "100000\n"}, []),
    ],
)
def test_a_quota_is_found_wherever_a_container_or_systemd_puts_it(
    tmp_path, memberships, files, expected
):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(quotas(tmp_path, memberships)) == expected
