"""Uploads as a runner's sources. FFmpeg runs in a child, which many recordings share."""

import asyncio
import socket
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import IO, cast

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window, WindowSpec
from wordspan.errors import AudioError
from wordspan.options import Options
from wordspan.pipeline.executor import cancel_quietly
from wordspan.processes.isolation import LENGTH, ChildDiedError, Descriptor, decode_reply
from wordspan.serving.decoder import Decoded, DecodeRequest, MediaDecoder
from wordspan.serving.supervisor import ATTEMPTS, Pool

UNDECODABLE = "The file crashes or hangs the audio decoder; it is probably damaged."


class PoolSource:
    info: AudioInfo
    expected_s: float | None = None
    sample_rate: int

    def __init__(self, file: IO[bytes], decoder: Pool, max_duration_s: float) -> None:
        self._file = file
        self._shared_decoder = decoder
        self._max_duration_s = max_duration_s

    async def windows(self, spec: WindowSpec, options: Options) -> AsyncGenerator[Window]:
        """When the decoder dies, another takes up the recording at the next window."""
        decoder = self._shared_decoder
        received = 0
        deaths = 0  # Since the last window.
        async with AsyncExitStack() as stack:
            while deaths < ATTEMPTS:
                if deaths == ATTEMPTS - 1 and decoder is self._shared_decoder:
                    # Any open recording may have killed it. So the last try is made alone.
                    decoder = await stack.enter_async_context(decoder.running_copy())
                request = self._request(spec, options, received)
                try:
                    async with aclosing(self._decode(decoder, request)) as windows:
                        async for window in windows:
                            received += 1
                            deaths = 0
                            yield window
                    return
                except ChildDiedError:
                    deaths += 1
        raise AudioError(UNDECODABLE)

    def _request(self, spec: WindowSpec, options: Options, skipped_windows: int) -> DecodeRequest:
        split = options.channels == "split"
        return DecodeRequest(
            spec, split, options.track, options.part, self._max_duration_s, skipped_windows
        )

    async def _decode(self, decoder: Pool, request: DecodeRequest) -> AsyncGenerator[Window]:
        try:
            async with _started(decoder, request, self._file) as messages:
                while True:
                    async with asyncio.timeout(decoder.hang_s):
                        decoded = await _receive(messages)
                    if decoded.info:
                        self.info = decoded.info
                        return
                    if decoded.window:
                        self.expected_s = decoded.expected_s
                        self.sample_rate = decoded.sample_rate
                        yield decoded.window
        except TimeoutError:
            # A decoder that hangs as a whole is replaced during this call.
            if await decoder.submit(MediaDecoder.stop, request):
                raise AudioError(UNDECODABLE) from None
            raise ChildDiedError("The decoder hung.") from None
        finally:
            decoder.submit(MediaDecoder.stop, request).add_done_callback(cancel_quietly)


@asynccontextmanager
async def _started(
    decoder: Pool, request: DecodeRequest, file: IO[bytes]
) -> AsyncIterator[asyncio.StreamReader]:
    """Starts the decoding, and yields the socket on which its messages come."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        descriptors = Descriptor(file.fileno()), Descriptor(theirs.fileno())
        # A second child would write behind half a message of the first.
        await decoder.submit(MediaDecoder.start, request, *descriptors, max_attempts=1)
        reader, writer = await asyncio.open_unix_connection(sock=ours.dup())
    try:
        yield reader
    finally:
        writer.close()


async def _receive(messages: asyncio.StreamReader) -> Decoded:
    """Raises what the decoding raised."""
    try:
        (length,) = LENGTH.unpack(await messages.readexactly(LENGTH.size))
        message = await messages.readexactly(length)
    except (ConnectionError, asyncio.IncompleteReadError) as error:
        raise ChildDiedError("The decoder died.") from error
    return cast(Decoded, decode_reply(message))
