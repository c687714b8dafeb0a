"""Serves every protocol until a signal comes, and then drains."""

import asyncio
import logging
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext

import uvicorn
import websockets.http11

from wordspan.pool.service import Service
from wordspan.server.admission import Admission
from wordspan.server.app import create_app
from wordspan.server.metrics import Metrics
from wordspan.server.sockets import MAX_MESSAGE_BYTES
from wordspan.settings import Settings

log = logging.getLogger(__name__)

LAST_BYTES_S = 2  # After the drain, for answers that are still on their way out.
# A pong queues behind the audio of a sender that is being held back.
PONG_TIMEOUT_S = 300
# A stream's keywords are in its address. This is HTTP's own limit; websockets would stop at 8 KiB.
MAX_ADDRESS_BYTES = 1 << 16


class _Uvicorn(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """uvicorn would close its port at once, and we answer 503 on it while we drain."""
        return nullcontext()


async def serve(
    settings: Settings,
    service: Service,
    http: socket.socket,
    wyoming: socket.socket | None,
    next_signal: Callable[[], Awaitable[object]],
    is_loopback: bool,
) -> None:
    admission = Admission(service, settings)
    metrics = Metrics(service, admission)
    websockets.http11.MAX_LINE_LENGTH = MAX_ADDRESS_BYTES
    config = uvicorn.Config(
        create_app(settings, service, admission, metrics, is_loopback=is_loopback),
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_ping_timeout=PONG_TIMEOUT_S,
        ws_per_message_deflate=False,  # Audio hardly shrinks, and silence would swell in memory.
    )
    server = _Uvicorn(config)
    async with asyncio.TaskGroup() as tasks:
        serving, others = tasks.create_task(server.serve([http])), []
        if wyoming:
            from wordspan.server.wyoming import Wyoming

            front = Wyoming(service, admission, metrics, settings.stall_s)
            others.append(tasks.create_task(front.serve(wyoming)))
        await next_signal()
        log.info("Draining, for %g s at most. A second signal stops at once.", settings.drain_s)
        others.append(tasks.create_task(_stop_on(next_signal, admission, server)))
        deadline = time.monotonic() + settings.drain_s
        await admission.drain()
        # A large answer may take a slow client all the time that is left.
        config.timeout_graceful_shutdown = max(int(deadline - time.monotonic()), LAST_BYTES_S)
        server.should_exit = True
        await serving
        for task in others:
            task.cancel()


async def _stop_on(
    signal: Callable[[], Awaitable[object]], admission: Admission, server: uvicorn.Server
) -> None:
    await signal()
    admission.evict()
    await asyncio.sleep(LAST_BYTES_S)
    server.force_exit = True
