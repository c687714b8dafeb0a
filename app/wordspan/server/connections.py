"""Connections that have no request under way. They time out, and give way when they are many."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from starlette.requests import HTTPConnection
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wordspan.backends.machine import raise_open_file_limit
from wordspan.server.errors import RequestError

# asyncio accepts as many at a time as its backlog, and none of those can give way until it is done.
ACCEPTS_AT_ONCE, BACKLOG = 32, 4096
WAITING_SHARE = 4
MAX_HEADER_BYTES = 1 << 18
HEADERS_TOO_LARGE = f"The headers are larger than {MAX_HEADER_BYTES >> 10} KiB."
KEEP_ALIVE_S = 75  # A balancer must be the first to close, and most keep a connection for 60 s.


class WaitingConnections:
    """The one that has waited longest is dropped, long before the process runs out of files."""

    def __init__(self) -> None:
        self._limit = raise_open_file_limit() // WAITING_SHARE
        self._transports = dict[asyncio.WriteTransport, None]()

    def add(self, transport: asyncio.WriteTransport) -> None:
        self._transports[transport] = None
        if len(self._transports) > self._limit:
            self.discard(oldest := next(iter(self._transports)))
            oldest.abort()

    def discard(self, transport: asyncio.WriteTransport) -> None:
        self._transports.pop(transport, None)

    @contextmanager
    def holding(self, transport: asyncio.WriteTransport) -> Iterator[None]:
        self.add(transport)
        try:
            yield
        finally:
            self.discard(transport)


def drop_stalled_readers(listener: socket.socket, stall_s: float) -> None:
    """Closing a connection waits for its answer to be read. On Linux, only for this long."""
    with suppress(AttributeError, OSError):
        timeout_ms = min(round(1000 * stall_s), 2**31 - 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, timeout_ms)


def check_header_size(connection: HTTPConnection) -> None:
    """Exactly. The protocol stops only those that are still coming, a whole read too late."""
    scope = connection.scope
    size = sum(len(b"%b: %b\r\n" % header) for header in scope["headers"])
    if size + len(scope["raw_path"]) + len(scope["query_string"]) > MAX_HEADER_BYTES:
        raise RequestError(431, HEADERS_TOO_LARGE)


class HttpProtocol(HttpToolsProtocol):
    """uvicorn waits for a request's headers without limit, of time or of size."""

    def __init__(self, waiting: WaitingConnections, stall_s: float, **uvicorns: Any) -> None:
        super().__init__(**uvicorns)
        self._waiting, self._stall_s = waiting, stall_s
        self._timer: asyncio.TimerHandle | None = None
        self._header_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait(self._stall_s)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_waiting()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None:
            if self._header_bytes > MAX_HEADER_BYTES:
                self._refuse(431, HEADERS_TOO_LARGE)
            self._header_bytes += len(data)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0
        if self._timer:
            self._wait(self._stall_s)

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_waiting()
        self.scope["send_processing"] = self._send_processing  # type: ignore[typeddict-unknown-key]
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        if self._timer:  # Many clients read a refusal only once they have sent it all.
            self._wait(self._stall_s)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if self._timer:
            self._wait(KEEP_ALIVE_S)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete:
            self._wait(KEEP_ALIVE_S)

    def _send_processing(self) -> None:
        """An interim response, for which ASGI has no message."""
        self.transport.write(b"HTTP/1.1 102 Processing\r\n\r\n")

    def _wait(self, seconds: float) -> None:
        self._stop_waiting()
        self._timer = self.loop.call_later(seconds, self._time_out)
        self._waiting.add(self.transport)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        self._waiting.discard(self.transport)

    def _time_out(self) -> None:
        if self._header_bytes is not None:
            self._refuse(408, f"The request's headers took over {self._stall_s:g} s.")
        self.transport.close()

    def _refuse(self, status: int, message: str) -> None:
        body = bytes(RequestError(status, message).response().body)
        head = f"HTTP/1.1 {status} \r\nContent-Type: application/json\r\nConnection: close\r\n"
        self.transport.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        self.transport.close()
