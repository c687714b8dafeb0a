"""`WS /stream`."""

from dataclasses import replace
from functools import partial
from typing import Literal

from fastapi import FastAPI, WebSocket
from pydantic import BaseModel

from wordspan.audio.pcm import Encoding, PcmFormat
from wordspan.audio.recording import MAX_RATE_HZ, MIN_RATE_HZ
from wordspan.errors import OptionError
from wordspan.options import one_of
from wordspan.pipeline.live.events import Event, Failed, Final, Partial, SpeechEvent, SpeechStarted
from wordspan.pipeline.live.sink import StreamConfig
from wordspan.pipeline.live.stream import LiveStream
from wordspan.pipeline.live.turns import MAX_SILENCE_MS, VadOptions
from wordspan.server.admission import Admission, Place
from wordspan.server.errors import RequestError
from wordspan.server.fields import Fields
from wordspan.server.messages import parse
from wordspan.server.sockets import receive, send, websocket_session
from wordspan.serving.service import Service
from wordspan.text.characters import join
from wordspan.words.records import to_json, to_word

OPTIONS = (
    "sample_rate", "encoding", "model", "language", "keywords", "spans", "punctuation",
    "silence_ms", "threshold", "partials", "events",
)  # fmt: skip
ENCODINGS: dict[str, Encoding] = {"pcm16": "s16", "mulaw": "ulaw", "alaw": "alaw"}


class Control(BaseModel):
    type: Literal["end", "finalize", "keepalive"]


def add_routes(api: FastAPI, service: Service, admission: Admission) -> None:
    @api.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        async with websocket_session(socket, admission, _error_message) as place:
            fields = Fields(socket.query_params.multi_items(), OPTIONS)
            live = service.open_stream(_config(fields, service))
            emit = partial(_send_event, socket, live, fields.flag("events", default=False))
            await live.run(_receive_audio(socket, live, admission, place), emit)
            await send(socket, {"type": "done"})


def _error_message(error: RequestError) -> dict[str, object]:
    return {"type": "error", **error.body}


def _config(fields: Fields, service: Service) -> StreamConfig:
    rate = fields.number("sample_rate", MIN_RATE_HZ, MAX_RATE_HZ)
    if rate is None or not rate.is_integer():
        message = "sample_rate must be given in whole Hz, as in /stream?sample_rate=16000."
        raise OptionError(message, "sample_rate")
    silence_ms = fields.number("silence_ms", 0, MAX_SILENCE_MS)
    vad = VadOptions() if silence_ms is None else VadOptions(silence_ms=round(silence_ms))
    if (threshold := fields.number("threshold", 0, 1)) is not None:
        vad = replace(vad, threshold=threshold)
    encoding = ENCODINGS[one_of("encoding", fields.one("encoding") or "pcm16", list(ENCODINGS))]
    bundle = service.bundle(fields.one("model"), [fields.one("language")])
    return StreamConfig(
        bundle,
        fields.options(bundle),
        PcmFormat(int(rate), encoding),
        vad,
        partials=fields.flag("partials", default=True),
    )


async def _receive_audio(
    socket: WebSocket, live: LiveStream, admission: Admission, place: Place
) -> None:
    async with admission.receiving(place):
        while True:
            if isinstance(message := await receive(socket, place), bytes):
                await live.feed(message)
            elif (kind := _control(message)) == "finalize":
                await live.finalize()
            elif kind == "end":
                return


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
            "text": join(word.text for word in event.words),
            "words": [to_json(to_word(word)) for word in event.words],
        }
        if isinstance(event, Final):
            message["end_of_turn"] = event.ends_turn
            message |= {"warnings": list(map(str, event.warnings))} if event.warnings else {}
        await send(socket, message)
