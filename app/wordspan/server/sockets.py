"""What the two WebSocket protocols share."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from wordspan.errors import WordspanError
from wordspan.server.access import KEY_PROTOCOL
from wordspan.server.admission import Admission
from wordspan.server.errors import RequestError, to_request_error

MAX_MESSAGE_BYTES = 16 << 20  # OpenAI takes 15 MiB in one append.
POLICY_VIOLATION = 1008
CLOSE_CODES = {413: 1009, 500: 1011, 503: 1012}


@asynccontextmanager
async def websocket_session(
    socket: WebSocket, admission: Admission, report: Callable[[RequestError], Mapping[str, object]]
) -> AsyncIterator[None]:
    """A refusal is an HTTP answer. A later failure is a `report`, and then a close code."""
    offered = (name for name in socket.scope["subprotocols"] if not name.startswith(KEY_PROTOCOL))
    socket.scope["stall_s"], is_open = admission.stall_s, False
    with suppress(WebSocketDisconnect):
        try:
            async with admission.admit(admission.streams):
                await socket.accept(next(offered, None))
                is_open = True
                yield
        except WordspanError as error:
            if not is_open:
                raise
            failure = to_request_error(error)
            socket.scope["log_entry"].status = failure.status
            await send(socket, report(failure))
            await socket.close(CLOSE_CODES.get(failure.status, POLICY_VIOLATION))
        else:
            await socket.close()


async def receive(socket: WebSocket) -> str | bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message["code"])
    return message["text"] if message.get("bytes") is None else message["bytes"]  # type: ignore[no-any-return]


async def send(socket: WebSocket, message: Mapping[str, object]) -> None:
    try:
        async with asyncio.timeout(socket.scope["stall_s"]):
            await socket.send_text(json.dumps(message))
    # The client has stopped reading, or the connection was closed for a frame too large.
    except (TimeoutError, RuntimeError) as error:
        raise WebSocketDisconnect from error
