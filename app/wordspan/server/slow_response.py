"""Keeping a client that would give up on a silent answer, and then send its whole file again."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wordspan.errors import WordspanError
from wordspan.server.errors import to_request_error
from wordspan.server.warning_header import WARNINGS_HEADER

log = logging.getLogger(__name__)

PATIENCE_S, BEAT_S = 240.0, 30.0  # OpenAI's Node SDK waits for 300 s, and its Python SDK for 600.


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
    """An ordinary answer, unless it is late. Then it starts as a 200, with blank lines."""

    def __init__(
        self, produce: Callable[[], Awaitable[Response]], stack: AsyncExitStack, filler: Filler
    ) -> None:
        self.status_code, self.background, self.media_type = 200, None, filler.media_type
        self.init_headers()
        self._produce, self._stack, self._opening = produce, stack, filler.opening
        self._has_started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with self._stack, heartbeat(lambda: self._beat(send)):
                response = await self._produce()
        except WordspanError as error:
            if not self._has_started:
                raise
            # The body is left unfinished, so that the client sees a broken connection.
            scope["log_entry"].status = to_request_error(error).status
            return
        if not self._has_started:
            await response(scope, receive, send)
            return
        if WARNINGS_HEADER in response.headers:  # Headers have gone out already.
            log.warning("A late answer has warnings: %s", response.headers[WARNINGS_HEADER])
        body = bytes(response.body).removeprefix(self._opening)
        await send({"type": "http.response.body", "body": body})

    async def _beat(self, send: Send) -> None:
        body = b"\n"
        if not self._has_started:
            self._has_started, body = True, self._opening + body
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": body, "more_body": True})
