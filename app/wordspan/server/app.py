"""Puts the server together and runs it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI

from wordspan import __version__
from wordspan.cores import share, usable_cores
from wordspan.errors import WordspanError
from wordspan.pool.service import Service
from wordspan.server import errors, metrics, probes, transcribe
from wordspan.server.admission import Admission
from wordspan.settings import Settings

log = logging.getLogger(__name__)

SHUTDOWN_S = 25  # For running requests to finish. Without it, one stalled upload blocks the exit.


def create_app(settings: Settings) -> FastAPI:
    choices = [settings.choice(model) for model in settings.model]
    service = Service(choices, *share(usable_cores(), settings.workers, settings.threads))
    admission = Admission(service, settings.max_queue)
    counts = metrics.Metrics(service.workers, admission)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # In the background, so that /health answers while models download.
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(service.run())
            yield
            running.cancel()

    app = FastAPI(
        title="Wordspan",
        summary="Every word, with the samples in which it was said and a confidence.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
    )
    errors.install(app)
    app.add_middleware(metrics.CountRequests, metrics=counts)
    app.include_router(transcribe.router(service, admission, counts, settings.max_upload_mb))
    app.include_router(probes.router(service))
    app.include_router(metrics.router(counts))
    return app


def serve(settings: Settings) -> None:
    app = create_app(settings)
    with _listen(settings.host, settings.port) as listener:
        host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
        log.info("Listening on http://%s:%d", host, listener.getsockname()[1])
        config = uvicorn.Config(
            app, loop="asyncio", log_config=None, timeout_graceful_shutdown=SHUTDOWN_S
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise WordspanError(
            f"Can't listen on {host}:{port}: {reason}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
