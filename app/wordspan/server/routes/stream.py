"""`WS /stream`."""

from contextlib import AsyncExitStack
from functools import partial
from typing import Annotated, Literal

from fastapi import FastAPI, WebSocket
from pydantic import BaseModel, Field

from wordspan.audio.pcm import Encoding, PcmFormat
from wordspan.audio.recording import MAX_RATE_HZ, MIN_RATE_HZ
from wordspan.errors import OptionError
from wordspan.option_set import OptionSet, Use
from wordspan.options import Options
from wordspan.pipeline.language import require_language
from wordspan.pipeline.live.events import Event, Failed, Final, Partial, SpeechEvent, SpeechStarted
from wordspan.pipeline.live.sink import StreamConfig
from wordspan.pipeline.live.stream import LiveStream
from wordspan.pipeline.live.turns import MAX_SILENCE_MS, VadOptions
from wordspan.pipeline.speakers import REFERENCES
from wordspan.server.admission import Admission, Place
from wordspan.server.errors import RequestError
from wordspan.server.fields import Fields
from wordspan.server.messages import Names, parse
from wordspan.server.sockets import receive, send, websocket_session
from wordspan.server.uploads import as_files, needing_disk
from wordspan.serving.service import Service
from wordspan.words.records import to_json, to_word, warning_fields
from wordspan.words.word import running_text

ENCODINGS: dict[str, Encoding] = {"pcm16": "s16", "mulaw": "ulaw", "alaw": "alaw"}


class StreamOptions(OptionSet):
    """Those that the pipeline's own `Options` leave out."""

    sample_rate: int = Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    encoding: Literal["pcm16", "mulaw", "alaw"] = "pcm16"
    model: str = ""
    silence_ms: float = Field(default=VadOptions.silence_ms, ge=0, le=MAX_SILENCE_MS)
    threshold: float = Field(default=VadOptions.threshold, ge=0, le=1)
    partials: bool = True
    events: bool = False


NAMES = [*StreamOptions.fields(), *Options.fields(Use.STREAM)]


class Control(BaseModel):
    type: Literal["end", "finalize", "keepalive"]


class KnownVoices(BaseModel):
    """A first message, of any `type`."""

    known_speaker_names: Names = []
    known_speaker_references: Annotated[list[str], Field(fail_fast=True)] = []


def add_routes(api: FastAPI, service: Service, admission: Admission) -> None:
    @api.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        async with websocket_session(socket, admission, _error_message) as place:
            fields = Fields(socket.query_params.multi_items(), NAMES)
            wanted = fields.parse(StreamOptions)
            live = service.open_stream(_config(service, wanted, fields.parse(Options)))
            emit = partial(_send_event, socket, live, wanted.events)
            await live.run(_receive_audio(socket, live, admission, place), emit)
            await send(socket, {"type": "done"})


def _error_message(error: RequestError) -> dict[str, object]:
    return {"type": "error", **error.body}


def _config(service: Service, wanted: StreamOptions, options: Options) -> StreamConfig:
    bundle = service.bundle(wanted.model, [options.language])
    require_language(bundle.spec, options)
    options.require_no_text()
    pcm = PcmFormat(wanted.sample_rate, ENCODINGS[wanted.encoding])
    vad = VadOptions(threshold=wanted.threshold, silence_ms=round(wanted.silence_ms))
    return StreamConfig(bundle, options, pcm, vad, wanted.partials)


async def _receive_audio(
    socket: WebSocket, live: LiveStream, admission: Admission, place: Place
) -> None:
    async with admission.receiving(place):
        while True:
            if isinstance(message := await receive(socket, place), bytes):
                await live.feed(message)
            elif '"known_speaker_' in message:
                await _enrol(admission.service, live, parse(KnownVoices, message))
            elif (kind := _control(message)) == "finalize":
                await live.finalize()
            elif kind == "end":
                return


async def _enrol(service: Service, live: LiveStream, given: KnownVoices) -> None:
    if live.sent_s or live.config.known_voices:
        raise OptionError("Known voices go in one message, before any audio.", REFERENCES)
    async with AsyncExitStack() as files:
        with needing_disk():
            clips = as_files(given.known_speaker_references, files)
        await live.configure(
            await service.with_known_voices(live.config, given.known_speaker_names, clips)
        )


def _control(message: str) -> str:
    try:
        return parse(Control, message).type
    except RequestError:
        complaint = 'Audio goes in binary frames. A text frame is {"type": "end"}, or has the type'
        raise RequestError(
            400, f"{complaint} finalize or keepalive.", code="invalid_event"
        ) from None


async def _send_event(socket: WebSocket, live: LiveStream, with_speech: bool, event: Event) -> None:
    if isinstance(event, Failed):
        raise event.error
    if isinstance(event, SpeechEvent) and with_speech:
        kind = "speech_started" if isinstance(event, SpeechStarted) else "speech_stopped"
        sample = round(min(event.edge_s, live.sent_s) * live.config.pcm.sample_rate)
        await send(socket, {"type": kind, "sample": sample})
    if isinstance(event, Partial | Final):
        message: dict[str, object] = {
            "type": "final" if isinstance(event, Final) else "partial",
            "text": running_text(event.words),
            "words": [to_json(to_word(word)) for word in event.words],
        }
        if isinstance(event, Final):
            message["end_of_turn"] = event.ends_turn
            message |= warning_fields(event.warnings)
        await send(socket, message)
