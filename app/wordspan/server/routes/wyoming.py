"""Wyoming, Home Assistant's protocol: events over plain TCP, an utterance at a time."""

import asyncio
import json
import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from pydantic import BaseModel
from wyoming.asr import Transcript, TranscriptChunk, TranscriptStart, TranscriptStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info
from wyoming.ping import Pong

from wordspan import __version__
from wordspan.audio.pcm import Encoding, PcmFormat
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.source import catalogue
from wordspan.errors import WordspanError
from wordspan.options import Options
from wordspan.pipeline.language import require_language
from wordspan.pipeline.live import events
from wordspan.pipeline.live.sink import StreamConfig
from wordspan.pipeline.live.stream import LiveStream
from wordspan.server.access_log import LogEntry, logged
from wordspan.server.admission import Admission, Place, evicted_error, interrupted
from wordspan.server.connections import ACCEPTS_AT_ONCE, BACKLOG, WaitingConnections
from wordspan.server.errors import RequestError, to_request_error, validating
from wordspan.server.messages import Names
from wordspan.server.metrics import Metrics
from wordspan.server.sockets import MAX_MESSAGE_BYTES
from wordspan.text.characters import check_encodable, join
from wordspan.warnings import log_warnings

Data = TypeVar("Data", bound=BaseModel)

ENCODINGS: dict[int, Encoding] = {2: "s16", 3: "s24", 4: "s32"}
MAX_DATA_BYTES = 1 << 20  # It is parsed on the event loop, unlike the audio that follows it.
AUDIO_EVENTS = ("audio-start", "audio-chunk", "audio-stop")


class Request(BaseModel):
    """The data of `transcribe`."""

    name: str | None = None
    language: str | None = None
    transcript_names: Names | None = None
    transcript_terms: Names | None = None


class Audio(BaseModel):
    """The data of `audio-start` and `audio-chunk`."""

    rate: int
    width: Literal[2, 3, 4]
    channels: int

    @property
    def pcm(self) -> PcmFormat:
        return PcmFormat(self.rate, ENCODINGS[self.width], self.channels)


class _BoundedReader(asyncio.StreamReader):
    """The library reads as many bytes as an event's header claims."""

    async def readline(self) -> bytes:
        line = await super().readline()
        with suppress(ValueError, AttributeError, TypeError):  # The library finds those too.
            if json.loads(line).get("data_length") > MAX_DATA_BYTES:
                raise RequestError(
                    413, f"An event's data may be {MAX_DATA_BYTES >> 20} MiB at most."
                )
        return line

    async def readexactly(self, n: int) -> bytes:
        if n > MAX_MESSAGE_BYTES:
            raise RequestError(413, f"An event may hold {MAX_MESSAGE_BYTES >> 20} MiB at most.")
        return await super().readexactly(n)


@dataclass(frozen=True)
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    stall_s: float

    async def receive(self) -> Event:
        """The next event that isn't a ping."""
        while (event := await self._read()).type == "ping":
            text = event.data.get("text")
            await self.send(Pong(check_encodable(text, "text") if isinstance(text, str) else None))
        return event

    async def _read(self) -> Event:
        await asyncio.sleep(0)  # A flood of events must not keep the event loop to itself.
        try:
            async with asyncio.timeout(self.stall_s):
                event = await async_read_event(self.reader)
        except TimeoutError:
            raise RequestError(408, f"No event came for {self.stall_s:g} s.") from None
        except (AttributeError, KeyError, TypeError, RecursionError):  # JSON, but not an event.
            event = None
        if event is None and self.reader.at_eof():
            raise EOFError
        if event is None or not isinstance(event.data, dict):
            raise RequestError(400, "That is not a Wyoming event.", code="invalid_event")
        return event

    async def send(self, message: Eventable) -> None:
        async with asyncio.timeout(self.stall_s):
            await async_write_event(message.event(), self.writer)


@dataclass(frozen=True)
class Wyoming:
    admission: Admission
    metrics: Metrics
    waiting: WaitingConnections
    partials: bool

    async def serve(self, listener: socket.socket) -> None:
        """Until cancelled."""
        loop = asyncio.get_running_loop()
        server = await loop.create_server(
            lambda: asyncio.StreamReaderProtocol(_BoundedReader(), self._connected),
            sock=listener,
            backlog=ACCEPTS_AT_ONCE,
        )
        listener.listen(BACKLOG)
        with closing(server):
            await loop.create_future()

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Client(reader, writer, self.admission.stall_s)
        # Python 3.11 logs a traceback for a connection's task that ends as cancelled.
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            try:
                await self._serve_client(client)
            except WordspanError as error:
                detail = to_request_error(error).detail
                await client.send(Error(detail.message, detail.code))
                with self.waiting.holding(writer.transport):
                    await _discard_input(client)

    async def _serve_client(self, client: Client) -> None:
        """An event of another type is ignored, as the protocol asks."""
        request = Request()
        while True:
            with self.waiting.holding(client.writer.transport):
                event = await client.receive()
            if event.type == "describe":
                self.admission.require_ready()
                await client.send(_describe(self.admission.service.bundles))
            elif event.type == "transcribe":
                request = _parse(Request, event)
            elif event.type in AUDIO_EVENTS:
                with logged(LogEntry("TCP", "wyoming"), self.metrics) as entry:
                    async with self.admission.admit(self.admission.streams) as place:
                        transcript = await self._transcribe(client, place, request, event)
                    entry.status = 200
                await client.send(transcript)
                await client.send(TranscriptStop())
                request = Request()

    async def _transcribe(
        self, client: Client, place: Place, request: Request, first: Event
    ) -> Transcript:
        service = self.admission.service
        bundle = service.bundle(request.name, [request.language])
        keywords = [*(request.transcript_names or ()), *(request.transcript_terms or ())]
        options = Options.parse({"language": request.language, "keywords": keywords})
        require_language(bundle.spec, options)
        config = StreamConfig(bundle, options, PcmFormat(16_000), None, self.partials)
        live = service.open_stream(config)
        finals, language = list[str](), options.language

        async def emit(event: events.Event) -> None:
            nonlocal language
            if isinstance(event, events.Failed):
                raise event.error
            if isinstance(event, events.Final):
                finals.extend(word.text for word in event.words)
                log_warnings(event.warnings)  # The protocol has no place for them.
            if isinstance(event, events.Partial):
                await client.send(TranscriptChunk(join([*finals, *(w.text for w in event.words)])))
            if isinstance(event, events.Completed):
                language = event.language

        await client.send(TranscriptStart(language=options.language))
        await live.run(self._receive_audio(client, place, live, first), emit)
        return Transcript(join(finals), language=language)

    async def _receive_audio(
        self, client: Client, place: Place, live: LiveStream, event: Event
    ) -> None:
        while event.type != "audio-stop":
            if event.type in AUDIO_EVENTS:
                await live.configure(replace(live.config, pcm=_parse(Audio, event).pcm))
                await live.feed(event.payload or b"")
            async with interrupted(place.evicted.wait, evicted_error):
                with place.idle():
                    event = await client.receive()


async def _discard_input(client: Client) -> None:
    """Closing with audio unread would reset the connection, and the error might be lost."""
    client.writer.write_eof()
    async with asyncio.timeout(client.stall_s):
        while await client.reader.read(1 << 16):
            pass


def _parse(kind: type[Data], event: Event) -> Data:
    with validating(event.type):
        return kind.model_validate(event.data)


def _describe(bundles: Sequence[Bundle]) -> Info:
    models = [
        AsrModel(
            name=bundle.name,
            attribution=Attribution(bundle.manifest.source, _home(bundle)),
            installed=True,
            description=str(bundle),
            version=bundle.manifest.revision or None,
            languages=list(bundle.languages) or _usual_languages(),
        )
        for bundle in bundles
    ]
    program = AsrProgram(
        name="wordspan",
        attribution=Attribution("Wordspan", ""),
        installed=True,
        description="Wordspan",
        version=__version__,
        models=models,
        supports_transcript_streaming=True,
    )
    return Info(asr=[program])


def _usual_languages() -> list[str]:
    """For a checkpoint that doesn't name its own. Home Assistant offers only what is listed."""
    return sorted({code for manifest in catalogue().values() for code in manifest.spec.languages})


def _home(bundle: Bundle) -> str:
    manifest = bundle.manifest
    return f"https://huggingface.co/{manifest.source}" if manifest.revision else ""
