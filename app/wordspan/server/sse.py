"""Server-sent events."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress

from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wordspan.errors import WordspanError
from wordspan.server.errors import to_request_error
from wordspan.server.slow_response import heartbeat

log = logging.getLogger(__name__)

Event = Mapping[str, object]
SendEvent = Callable[[Event], Awaitable[None]]
Producer = Callable[[SendEvent], Awaitable[None]]
HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # The second is for nginx.


class EventStream(Response):
    """Unlike FastAPI's, it starts with its first event, so an earlier failure gets its status."""

    media_type = EventSourceResponse.media_type

    def __init__(self, produce: Producer, stack: AsyncExitStack, stall_s: float) -> None:
        """`stack` is what the request holds until its last event."""
        self.status_code, self.background = 200, None
        self.init_headers(HEADERS)
        self._produce, self._stack, self._stall_s = produce, stack, stall_s
        self._has_started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with self._stack, heartbeat(lambda: self._send(send, KEEPALIVE_COMMENT)):
                await self._produce(lambda event: self._send(send, _frame(event)))
            ending = format_sse_event(data_str="[DONE]")
        except Exception as error:
            if not self._has_started:
                raise
            # A client can't tell a body that merely ends from one that is complete.
            failure = to_request_error(error)
            scope["log_entry"].status, ending = failure.status, _frame(failure.body)
            if not isinstance(error, WordspanError | ClientDisconnect):
                log.exception("A stream of events failed.")
        with suppress(ClientDisconnect):
            await self._send(send, ending, more=False)

    async def _send(self, send: Send, frame: bytes, *, more: bool = True) -> None:
        if not self._has_started:
            self._has_started = True
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        try:
            async with asyncio.timeout(self._stall_s):
                await send({"type": "http.response.body", "body": frame, "more_body": more})
        except TimeoutError:
            raise ClientDisconnect from None


def _frame(event: Event) -> bytes:
    return format_sse_event(data_str=json.dumps(event))
