"""`POST /audio`, for a browser that can't decode a recording by itself."""

import os
import tempfile
import wave
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, suppress
from typing import IO

import numpy as np
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from wordspan.audio.windows import Window, WindowSpec
from wordspan.options import Options
from wordspan.server.admission import Place, evicted_error, interrupted
from wordspan.server.errors import RequestError, error_responses
from wordspan.server.fields import AUDIO, Fields, form_content
from wordspan.server.uploads import MIB, UploadReceiver, needing_disk
from wordspan.serving.service import Service

FOR_LISTENING = WindowSpec(24_000, max_samples=1, frame_samples=1, is_verbatim=True)
FIELDS = {"track": Options.schemas()["track"]}


def add_routes(api: FastAPI, service: Service, uploads: UploadReceiver) -> None:
    @api.post(
        "/audio",
        response_class=StreamingResponse,
        responses={200: {"content": {"audio/wav": {"schema": AUDIO}}}} | error_responses(),
        openapi_extra={"requestBody": {"required": True, "content": form_content(FIELDS)}},
    )
    async def audio(request: Request) -> StreamingResponse:
        """Any recording as a mono WAV file at 24 kHz, on the clock of its transcript."""
        admission = uploads.admission
        async with AsyncExitStack() as stack:
            place = await stack.enter_async_context(admission.admit(admission.downloads, request))
            # On disk first, as its header has its length, and a failure needs its status.
            with needing_disk():
                file = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            async with uploads.receive(request) as upload:
                options = Fields(upload.fields, FIELDS).parse(Options)
                await _write_wav(file, service.source(upload.file).windows(FOR_LISTENING, options))
            return _WavResponse(file, place, stack.pop_all())


async def _write_wav(file: IO[bytes], windows: AsyncGenerator[Window]) -> None:
    # `wave` ignores a short write, which a buffer turns into an error.
    with (
        needing_disk(),
        open(file.fileno(), "wb", closefd=False) as buffered,
        wave.open(buffered, "wb") as writer,
    ):
        writer.setparams((1, 2, FOR_LISTENING.sample_rate, 0, "NONE", ""))
        async with aclosing(windows):
            async for window in windows:
                pcm = np.rint(window.samples.clip(-1, 1) * 32767).astype(np.int16)
                writer.writeframesraw(pcm.tobytes())


class _WavResponse(StreamingResponse):
    """It holds no place among the requests, and gives way when the downloads' are all taken."""

    def __init__(self, file: IO[bytes], place: Place, stack: AsyncExitStack) -> None:
        async def parts() -> AsyncIterator[bytes]:
            file.seek(0)
            while part := file.read(MIB):
                yield part

        headers = {"Content-Length": str(file.seek(0, os.SEEK_END))}
        super().__init__(parts(), headers=headers, media_type="audio/wav")
        self._place, self._stack = place, stack

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_idly(message: Message) -> None:
            with self._place.idle():
                await send(message)

        with suppress(RequestError):  # The client sees that the body is shorter than it should be.
            async with self._stack, interrupted(self._place.evicted.wait, evicted_error):
                await self.stream_response(send_idly)
