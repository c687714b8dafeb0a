"""The access log: each request's id, its one line and its counts.

The line names the route's template. A path or a query may hold a key, or what somebody said.
"""

import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordspan.errors import WordspanError
from wordspan.server.errors import CLIENT_LEFT, to_request_error
from wordspan.server.metrics import Metrics

log = logging.getLogger(__name__)

ID_HEADER = "x-request-id"
USABLE_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
POLLED_ROUTES = ("/health", "/ready", "/metrics")
SWITCHED = 101
RESPONSE_STARTS = ("http.response.start", "websocket.http.response.start", "websocket.accept")


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


@dataclass
class LogEntry:
    method: str
    route: str
    id: str = field(default_factory=lambda: new_id("req"))
    status: int = CLIENT_LEFT


@contextmanager
def logged(entry: LogEntry, metrics: Metrics) -> Iterator[LogEntry]:
    started = time.perf_counter()
    try:
        yield entry
    except WordspanError as error:
        entry.status = to_request_error(error).status
        raise
    finally:
        seconds = time.perf_counter() - started
        metrics.requests.labels(entry.route, entry.status).inc()
        metrics.request_seconds.labels(entry.route).observe(seconds)
        if entry.route not in POLLED_ROUTES:
            log.info(
                "%s %s %s %d %.3f s", entry.id, entry.method, entry.route, entry.status, seconds
            )


@dataclass(frozen=True)
class AccessLog:
    """ASGI middleware. A stream that fails later sets `scope["log_entry"].status`."""

    app: ASGIApp
    metrics: Metrics
    api: Starlette

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        entry = scope["log_entry"] = LogEntry(scope.get("method", "WS"), _route_of(self.api, scope))
        if USABLE_ID.fullmatch(given := Headers(scope=scope).get(ID_HEADER, "")):
            entry.id = given

        async def send_with_id(message: Message) -> None:
            if message["type"] in RESPONSE_STARTS:
                entry.status = message.get("status", SWITCHED)
                headers = [*(message.get("headers") or ()), (ID_HEADER.encode(), entry.id.encode())]
                message = {**message, "headers": headers}
            await send(message)

        with logged(entry, self.metrics):
            await self.app(scope, receive, send_with_id)


def _route_of(api: Starlette, scope: Scope) -> str:
    """A template, so that no client can add a series to the metrics."""
    matches = (route for route in api.routes if route.matches(scope)[0] != Match.NONE)
    return str(getattr(next(matches, None), "path_format", "other"))
