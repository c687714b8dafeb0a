"""The HTTP application. It serves every protocol until a signal comes, and then drains."""

import asyncio
import logging
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

import uvicorn
import websockets.http11
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from wordspan import __version__
from wordspan.jobs.manager import JobManager
from wordspan.server import connections, errors
from wordspan.server.access import OPEN_PATHS, AccessCheck, check_key, check_site, is_owner
from wordspan.server.access_log import ID_HEADER, AccessLog
from wordspan.server.admission import Admission
from wordspan.server.metrics import Metrics
from wordspan.server.routes import (
    asr,
    audio,
    jobs,
    page,
    probes,
    silence,
    stream,
    subtitles,
    transcribe,
)
from wordspan.server.routes.openai import models, realtime, transcriptions
from wordspan.server.sockets import MAX_MESSAGE_BYTES
from wordspan.server.uploads import UploadReceiver
from wordspan.server.warning_header import WARNINGS_HEADER
from wordspan.serving.service import Service
from wordspan.settings import Settings

log = logging.getLogger(__name__)

SWITCH_S = 0.001  # How long a busy thread may keep the event loop waiting, each time.
LAST_BYTES_S = 2  # After the drain, for answers that are still on their way out.
# A pong queues behind the audio of a sender that is being held back.
PONG_TIMEOUT_S = 300
# A stream's keywords are in its address. This is HTTP's own limit; websockets would stop at 8 KiB.
MAX_ADDRESS_BYTES = 1 << 16


def create_app(
    settings: Settings,
    admission: Admission,
    metrics: Metrics,
    manager: JobManager,
    is_loopback: bool,
) -> FastAPI:
    service, uploads = admission.service, UploadReceiver(admission, settings)
    summary = "Every word, with the samples in which it was said and a confidence."
    api = FastAPIOffline(
        title="Wordspan",
        summary=summary,
        version=__version__,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    transcribe.add_routes(api, service, uploads)
    jobs.add_routes(api, manager, uploads, partial(is_owner, settings, is_loopback))
    asr.add_routes(api, service, uploads)
    audio.add_routes(api, service, uploads)
    silence.add_routes(api, service, uploads)
    subtitles.add_routes(api, uploads)
    stream.add_routes(api, service, admission)
    transcriptions.add_routes(api, service, uploads)
    realtime.add_routes(api, service, admission)
    models.add_routes(api, service)
    probes.add_routes(api, service, admission, metrics)
    page.add_routes(api)
    errors.install(api)
    api.openapi = cache(partial(_with_security, api.openapi))  # type: ignore[method-assign]
    return api


def _with_security(document: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The key is checked outside FastAPI, which so doesn't know of it."""
    openapi = document()
    scheme = {"type": "http", "scheme": "bearer", "description": "The server's --api-key, if any."}
    openapi["components"]["securitySchemes"] = {"bearer": scheme}
    for path, operations in openapi["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if OPEN_PATHS.fullmatch(path) else [{"bearer": []}]
    return openapi


def _with_access_checks(app: ASGIApp, settings: Settings, is_loopback: bool) -> ASGIApp:
    """From the inside out. A browser's preflight carries no key, so it is answered before that."""
    if settings.api_key:
        app = AccessCheck(app, partial(check_key, settings.api_key.get_secret_value()))
    if settings.allow_origin:
        app = CORSMiddleware(
            app,
            allow_origins=settings.allow_origin,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=[
                ID_HEADER,
                WARNINGS_HEADER,
                subtitles.HIDDEN_HEADER,
                subtitles.NEAR_MISSES_HEADER,
                "retry-after",
                "location",
            ],
        )
    app = AccessCheck(app, partial(check_site, settings, is_loopback))
    return AccessCheck(app, connections.check_header_size)


class _Uvicorn(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """uvicorn would close its port at once, and we answer 503 on it while we drain."""
        return nullcontext()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(connections.BACKLOG)


async def serve(
    settings: Settings,
    service: Service,
    http: socket.socket,
    wyoming: socket.socket | None,
    next_signal: Callable[[], Awaitable[object]],
    is_loopback: bool,
) -> None:
    admission = Admission(service, settings)
    manager = JobManager(
        service, settings, lambda e: errors.to_request_error(e).detail.model_dump()
    )
    metrics = Metrics(admission, manager)
    api = create_app(settings, admission, metrics, manager, is_loopback)
    websockets.http11.MAX_LINE_LENGTH = MAX_ADDRESS_BYTES
    sys.setswitchinterval(SWITCH_S)
    waiting = connections.WaitingConnections()
    for listener in filter(None, (http, wyoming)):
        connections.drop_stalled_readers(listener, settings.stall_s)
    config = uvicorn.Config(
        AccessLog(_with_access_checks(api, settings, is_loopback), metrics, api),
        interface="asgi3",
        http=partial(connections.HttpProtocol, waiting, settings.stall_s),  # type: ignore[arg-type]
        backlog=connections.ACCEPTS_AT_ONCE,
        timeout_keep_alive=connections.KEEP_ALIVE_S,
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
            from wordspan.server.routes.wyoming import Wyoming

            protocol = Wyoming(admission, metrics, waiting, settings.wyoming_partials)
            others.append(tasks.create_task(protocol.serve(wyoming)))
        working = tasks.create_task(manager.run())
        await next_signal()
        working.cancel()  # Jobs lose little by stopping at once, and leave the cores to requests.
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
