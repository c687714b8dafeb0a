"""`POST /audio`, for a browser that can't decode a recording by itself."""

import tempfile
import wave
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing
from typing import IO

import numpy as np
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from wordspan.audio.windows import WindowSpec
from wordspan.options import Options
from wordspan.server.errors import error_responses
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
        async with uploads.receive(request) as upload:
            options = Fields(upload.fields, FIELDS).parse(Options)
            windows = service.source(upload.file).windows(FOR_LISTENING, options)
            # On disk first, as its header has its length, and a failure needs its status.
            file = upload.stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            with needing_disk(), wave.open(file, "wb") as writer:
                writer.setparams((1, 2, FOR_LISTENING.sample_rate, 0, "NONE", ""))
                async with aclosing(windows):
                    async for window in windows:
                        pcm = np.rint(window.samples.clip(-1, 1) * 32767).astype(np.int16)
                        writer.writeframesraw(pcm.tobytes())
            return _WavResponse(file, upload.stack.pop_all())


class _WavResponse(StreamingResponse):
    """It keeps its place in the queue until it is sent."""

    def __init__(self, file: IO[bytes], stack: AsyncExitStack) -> None:
        async def parts() -> AsyncIterator[bytes]:
            file.seek(0)
            while part := file.read(MIB):
                yield part

        super().__init__(
            parts(), headers={"Content-Length": str(file.tell())}, media_type="audio/wav"
        )
        self._stack = stack

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._stack:
            await self.stream_response(send)
