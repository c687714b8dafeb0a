"""Long work in real child processes."""

import asyncio
import os
import signal
import time
from contextlib import asynccontextmanager
from functools import partial

import psutil
import pytest

from wordspan.errors import OptionError, one_of
from wordspan.processes.isolation import ChildDiedError
from wordspan.processes.offload import Offloader


@asynccontextmanager
async def running():
    offloader = Offloader(os.getpid)
    task = asyncio.create_task(offloader.run())
    try:
        async with asyncio.timeout(120):
            yield offloader
    finally:
        task.cancel()
        await asyncio.wait([task])


def test_a_long_call_holds_up_no_other_and_is_killed_when_its_caller_leaves():
    async def scenario():
        async with running() as offloader:
            first = await offloader.call(os.getpid)
            long = asyncio.create_task(offloader.call(partial(time.sleep, 600)))
            while (second := await offloader.call(os.getpid)) == first:
                pass
            long.cancel()
            await asyncio.wait([long])
            assert [psutil.pid_exists(first), psutil.pid_exists(second)] == [False, True]
        assert not psutil.pid_exists(second)

    asyncio.run(scenario())


def test_a_child_outlives_a_refusal_and_is_replaced_when_it_dies():
    async def scenario():
        async with running() as offloader:
            pid = await offloader.call(os.getpid)
            with pytest.raises(OptionError) as refusal:
                await offloader.call(partial(one_of, "format", "doc", ["srt"]))
            assert refusal.value.option == "format"
            assert await offloader.call(os.getpid) == pid

            os.kill(pid, signal.SIGKILL)
            assert await offloader.call(os.getpid) != pid
            with pytest.raises(ChildDiedError, match="3 times in a row"):
                await offloader.call(partial(os._exit, 1))

    asyncio.run(scenario())
