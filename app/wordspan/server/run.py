"""Starts the server: its ports first, then the service, then everything that is slow to import."""

import asyncio
import importlib
import ipaddress
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack

from wordspan.errors import WordspanError
from wordspan.serving.service import Service
from wordspan.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    service = Service(settings)
    with ExitStack() as ports:
        http, wyoming = ports.enter_context(_listen(settings.host, settings.port, "--port")), None
        if settings.wyoming_port is not None:
            wyoming = _listen(settings.host, settings.wyoming_port, "--wyoming-port")
            ports.enter_context(wyoming)
        _announce(settings, http, wyoming)
        asyncio.run(_run(settings, service, http, wyoming))


async def _run(
    settings: Settings, service: Service, http: socket.socket, wyoming: socket.socket | None
) -> None:
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(service.run())
        # FastAPI takes most of a second to import, which the workers can spend loading.
        app = await asyncio.to_thread(importlib.import_module, "wordspan.server.app")
        await app.serve(settings, service, http, wyoming, signals.get, _is_loopback(http))
        running.cancel()


def _announce(settings: Settings, http: socket.socket, wyoming: socket.socket | None) -> None:
    host = f"[{settings.host}]" if http.family == socket.AF_INET6 else settings.host
    if wyoming:
        log.info("Wyoming is on tcp://%s:%d", host, wyoming.getsockname()[1])
    for warning in warnings_for(settings, is_loopback=_is_loopback(http)):
        log.warning("WARNING: %s", warning)
    log.info("Listening on http://%s:%d", host, http.getsockname()[1])


def warnings_for(settings: Settings, *, is_loopback: bool) -> Iterator[str]:
    if not is_loopback and not settings.api_key:
        yield "There is no key, so anyone who can reach this server can use it. Set --api-key."
    if settings.wyoming_port is not None and (settings.api_key or not is_loopback):
        yield "Wyoming has no key, so anyone who can reach its port can use it."


def _is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def _listen(host: str, port: int, flag: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise WordspanError(
            f"Can't listen on {host}:{port}: {reason}. Choose another --host or {flag}."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
