"""`WS /stream`."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, WebSocket
from pydantic import BaseModel, ValidationError

from wordspan.audio.pcm import PcmFormat
from wordspan.audio.recording import MAX_RATE_HZ, MIN_RATE_HZ
from wordspan.errors import OptionError
from wordspan.live.events import Event, Failed, Final, Partial
from wordspan.live.setup import Setup
from wordspan.live.stream import LiveStream
from wordspan.live.turns import MAX_SILENCE_MS, Detection
from wordspan.options import true_or_false
from wordspan.pool.service import Service
from wordspan.server.admission import Admission
from wordspan.server.errors import RequestError
from wordspan.server.fields import Fields
from wordspan.server.sockets import conversation, receive, send
from wordspan.words.characters import join
from wordspan.words.transcript import to_json

OPTIONS = (
    "sample_rate", "model", "language", "keywords", "spans", "punctuation", "silence_ms", "partials"
)  # fmt: skip


class End(BaseModel):
    type: Literal["end"]


def router(service: Service, admission: Admission) -> APIRouter:
    routes = APIRouter()

    @routes.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        async with conversation(socket, admission, lambda error: {"type": "error", **error.body}):
            fields = Fields(socket.query_params.multi_items(), OPTIONS)
            live = LiveStream(service, _setup(fields, service))
            await live.run(_listen(socket, live, admission), partial(_tell, socket))
            await send(socket, {"type": "done"})

    return routes


def _setup(fields: Fields, service: Service) -> Setup:
    rate = fields.number("sample_rate", MIN_RATE_HZ, MAX_RATE_HZ)
    if rate is None or not rate.is_integer():
        message = "sample_rate must be given in whole Hz, as in /stream?sample_rate=16000."
        raise OptionError(message, "sample_rate")
    silence_ms = fields.number("silence_ms", 0, MAX_SILENCE_MS)
    bundle = service.bundle(fields.one("model"))
    return Setup(
        bundle,
        fields.options(bundle),
        PcmFormat(int(rate)),
        Detection() if silence_ms is None else Detection(silence_ms=round(silence_ms)),
        partials=true_or_false("partials", fields.one("partials"), default=True),
    )


async def _listen(socket: WebSocket, live: LiveStream, admission: Admission) -> None:
    async with admission.until_last_call():
        while isinstance(message := await receive(socket), bytes):
            await live.feed(message)
    try:
        End.model_validate_json(message)
    except ValidationError:
        complaint = 'Audio goes in binary frames, and the only text frame is {"type": "end"}.'
        raise RequestError(400, complaint, code="invalid_event") from None


async def _tell(socket: WebSocket, event: Event) -> None:
    if isinstance(event, Failed):
        raise event.error
    if isinstance(event, Partial | Final):
        message: dict[str, object] = {
            "type": "final" if isinstance(event, Final) else "partial",
            "text": join(word.word for word in event.words),
            "words": list(map(to_json, event.words)),
        }
        if isinstance(event, Final) and event.warnings:
            message["warnings"] = event.warnings
        await send(socket, message)
