"""Answering with a large temporary file."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, suppress
from typing import IO

from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from wordspan.server.admission import Place, evicted_error, interrupted
from wordspan.server.errors import RequestError
from wordspan.server.uploads import MIB


class FileDownload(StreamingResponse):
    """It holds no place among the requests, and gives way when the downloads' are all taken."""

    def __init__(
        self,
        file: IO[bytes],
        media_type: str,
        place: Place,
        stack: AsyncExitStack,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        async def parts() -> AsyncIterator[bytes]:
            file.seek(0)
            while part := file.read(MIB):
                yield part

        length = {"Content-Length": str(file.seek(0, os.SEEK_END))}
        super().__init__(parts(), headers=length | dict(headers or {}), media_type=media_type)
        self._place, self._stack = place, stack

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_idly(message: Message) -> None:
            with self._place.idle():
                await send(message)

        with suppress(RequestError):  # The client sees that the body is shorter than it should be.
            async with self._stack, interrupted(self._place.evicted.wait, evicted_error):
                await self.stream_response(send_idly)
