"""Runs the server: the port, the service, and the HTTP application in front of it."""

import asyncio
import importlib
import logging
import socket

from wordspan.cores import share, usable_cores
from wordspan.errors import WordspanError
from wordspan.pool.service import Service
from wordspan.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    choices = [settings.choice(model) for model in settings.model]
    service = Service(choices, *share(usable_cores(), settings.workers, settings.threads))
    with _listen(settings.host, settings.port) as listener:
        host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
        log.info("Listening on http://%s:%d", host, listener.getsockname()[1])
        asyncio.run(_run(settings, service, listener))


async def _run(settings: Settings, service: Service, listener: socket.socket) -> None:
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(service.run())
        # FastAPI takes most of a second to import, which the workers can spend loading.
        app = await asyncio.to_thread(importlib.import_module, "wordspan.server.app")
        await app.serve_http(settings, service, listener)
        running.cancel()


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
