"""Keeping a client that would give up on a silent answer, and then send its whole file again."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wordspan.errors import WordspanError
from wordspan.server.access import PROXY_HEADERS
from wordspan.server.errors import to_request_error
from wordspan.server.warning_header import WARNINGS_HEADER

log = logging.getLogger(__name__)

PATIENCE_S, BEAT_S = 240.0, 30.0  # OpenAI's Node SDK waits for 300 s, and its Python SDK for 600.
# By the SDK's language. Node's gives up after 600 s without a final status, whatever else comes.
INTERIM_S = {"python": math.inf, "js": 480.0}


@asynccontextmanager
async def heartbeat(beat: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    async def keep_beating() -> None:
        await asyncio.sleep(PATIENCE_S)
        while True:
            await beat()
            await asyncio.sleep(BEAT_S)

    beating = asyncio.create_task(keep_beating())
    try:
        yield
    finally:
        beating.cancel()


@dataclass(frozen=True)
class Filler:
    """Blank lines mean nothing to a format, once its `opening` has come."""

    media_type: str
    opening: bytes = b""


class SlowResponse(Response):
    """An ordinary answer, unless it is late.

    A client that is known to take them then gets interim responses, so that a failure still has
    its status. For any other, the answer starts as a 200, with blank lines.
    """

    def __init__(
        self, produce: Callable[[], Awaitable[Response]], stack: AsyncExitStack, filler: Filler
    ) -> None:
        self.status_code, self.background, self.media_type = 200, None, filler.media_type
        self.init_headers()
        self._produce, self._stack, self._opening = produce, stack, filler.opening
        self._has_started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        beat = partial(self._beat, scope, send, time.monotonic() + _interim_s(scope))
        try:
            async with self._stack, heartbeat(beat):
                response = await self._produce()
        except WordspanError as error:
            if not self._has_started:
                raise
            # The body is left unfinished, so that no client takes the error for a transcript.
            failure = to_request_error(error)
            scope["log_entry"].status = failure.status
            await _send_part(send, bytes(failure.response().body))
            return
        if not self._has_started:
            await response(scope, receive, send)
            return
        if WARNINGS_HEADER in response.headers:  # Headers have gone out already.
            log.warning("A late answer has warnings: %s", response.headers[WARNINGS_HEADER])
        body = bytes(response.body).removeprefix(self._opening)
        await send({"type": "http.response.body", "body": body})

    async def _beat(self, scope: Scope, send: Send, interim_until: float) -> None:
        if time.monotonic() < interim_until:
            scope["send_processing"]()
            return
        if not self._has_started:
            self._has_started = True
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await _send_part(send, self._opening)
        await _send_part(send, b"\n")


def _interim_s(scope: Scope) -> float:
    """For how long interim responses keep this client. A proxy may not pass them on."""
    headers = Headers(scope=scope)
    if scope["http_version"] != "1.1" or any(name in headers for name in PROXY_HEADERS):
        return 0
    return INTERIM_S.get(headers.get("x-stainless-lang", ""), 0)


async def _send_part(send: Send, body: bytes) -> None:
    await send({"type": "http.response.body", "body": body, "more_body": True})
