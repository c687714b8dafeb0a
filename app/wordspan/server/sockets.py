"""What the two WebSocket protocols share."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from wordspan.errors import WordspanError
from wordspan.server.access import KEY_PROTOCOL
from wordspan.server.admission import Admission, Place
from wordspan.server.errors import RequestError, to_request_error

MAX_MESSAGE_BYTES = 16 << 20  # OpenAI takes 15 MiB in one append.
POLICY_VIOLATION = 1008
CLOSE_CODES = {413: 1009, 429: 1013, 500: 1011, 503: 1012}
MAX_REASON_BYTES = 123


@asynccontextmanager
async def websocket_session(
    socket: WebSocket,
    admission: Admission,
    report: Callable[[RequestError], Mapping[str, object]],
) -> AsyncIterator[Place]:
    """A refusal is raised, for an HTTP answer. A later failure is a `report`, and a close code."""
    socket.scope["stall_s"], is_open = admission.stall_s, False
    with suppress(WebSocketDisconnect):
        try:
            async with admission.admit(admission.streams, socket) as place:
                await accept(socket)
                is_open = True
                yield place
        except WordspanError as error:
            if not is_open:
                raise
            failure = to_request_error(error)
            if message := report(failure):
                await send(socket, message)
            await close(socket, failure)
        else:
            await socket.close()


async def accept(socket: WebSocket) -> None:
    offered = (name for name in socket.scope["subprotocols"] if not name.startswith(KEY_PROTOCOL))
    await socket.accept(next(offered, None))


async def close(socket: WebSocket, failure: RequestError) -> None:
    socket.scope["log_entry"].status = failure.status
    reason = failure.detail.message.encode()[:MAX_REASON_BYTES].decode(errors="ignore")
    await socket.close(CLOSE_CODES.get(failure.status, POLICY_VIOLATION), reason)


async def receive(socket: WebSocket, place: Place) -> str | bytes:
    await asyncio.sleep(0)  # A flood of messages must not keep the event loop to itself.
    with place.idle():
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
