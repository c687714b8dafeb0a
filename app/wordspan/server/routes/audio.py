"""`POST /audio`, for a browser that can't decode a recording by itself."""

import tempfile
import wave
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from typing import IO

import numpy as np
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

from wordspan.audio.windows import Window, WindowSpec
from wordspan.options import Options
from wordspan.server.downloads import FileDownload
from wordspan.server.errors import error_responses
from wordspan.server.fields import AUDIO, Fields, form_content
from wordspan.server.uploads import UploadReceiver, needing_disk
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
            return FileDownload(file, "audio/wav", place, stack.pop_all())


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
