"""`WS /v1/realtime`, for transcription sessions."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fastapi import APIRouter, WebSocket
from pydantic import BaseModel, ValidationError

from wordspan.errors import TooLongError, WordspanError
from wordspan.live import events
from wordspan.live.stream import LiveStream
from wordspan.options import one_of
from wordspan.pool.service import Service
from wordspan.server.admission import Admission
from wordspan.server.errors import RequestError, explain, invalid
from wordspan.server.fields import Fields
from wordspan.server.journal import new_id
from wordspan.server.openai import formats
from wordspan.server.openai.models import candidates
from wordspan.server.openai.session import Session
from wordspan.server.sockets import conversation, receive, send
from wordspan.track import Said
from wordspan.words.language import identify

Value = TypeVar("Value")

BUFFER, TRANSCRIPTION = "input_audio_buffer", "conversation.item.input_audio_transcription"
CLIENT_EVENTS = ("session.update", f"{BUFFER}.append", f"{BUFFER}.commit", f"{BUFFER}.clear")
SHORTEST_COMMIT_S = 0.1


class ClientEvent(BaseModel):
    type: str | None = None
    event_id: str | None = None
    session: dict[str, Any] | None = None
    audio: str | None = None


@dataclass
class Item:
    """One turn."""

    id: str = field(default_factory=lambda: new_id("item"))
    said: list[Said] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: WordspanError | None = None


def router(service: Service, admission: Admission) -> APIRouter:
    routes = APIRouter()

    @routes.websocket("/v1/realtime")
    async def realtime(socket: WebSocket) -> None:
        async with conversation(socket, admission, _error_event):
            await Realtime(socket, service).run(admission)

    return routes


class Realtime:
    def __init__(self, socket: WebSocket, service: Service) -> None:
        fields = Fields(socket.query_params.multi_items(), ("intent", "model"))
        one_of("intent", fields.one("intent") or "transcription", ["transcription"])
        wanted = {"transcription": {"model": fields.one("model") or service.name(None)}}
        self._session = Session(id=new_id("sess")).updated({"audio": {"input": wanted}})
        self._socket, self._service = socket, service
        self._live = LiveStream(service, self._session.setup(service))
        self._item = Item()
        self._previous_id: str | None = None

    async def run(self, admission: Admission) -> None:
        await self._send("session.created", session=self._session.model_dump())
        await self._live.run(self._listen(admission), self._tell)

    async def _listen(self, admission: Admission) -> None:
        """A bad event gets an error, and the session goes on."""
        async with admission.until_last_call():
            while True:
                message, event = await receive(self._socket), ClientEvent()
                try:
                    event = _parse(message)
                    await self._obey(event)
                except TooLongError:
                    raise
                except WordspanError as error:
                    await send(self._socket, _error_event(explain(error), event.event_id))

    async def _obey(self, event: ClientEvent) -> None:
        match event.type:
            case "session.update":
                session = self._session.updated(_required("session", event.session))
                self._live.configure(session.setup(self._service))
                self._session = session
                await self._send("session.updated", session=session.model_dump())
            case "input_audio_buffer.append":
                await self._live.feed(_decode(_required("audio", event.audio)))
            case "input_audio_buffer.commit":
                if round(self._live.uncommitted_s, 3) < SHORTEST_COMMIT_S:
                    message = f"The buffer holds less than {SHORTEST_COMMIT_S} s of audio."
                    raise RequestError(400, message, code="input_audio_buffer_commit_empty")
                await self._live.commit()
            case "input_audio_buffer.clear":
                await self._live.clear()
            case _:
                known = ", ".join(CLIENT_EVENTS)
                message = (
                    f"Unknown event {(event.type or '')[:100]!r}. This session takes: {known}."
                )
                raise RequestError(400, message, "type", "invalid_value")

    async def _tell(self, event: events.Event) -> None:
        item = self._item
        match event:
            case events.SpeechStarted(at_ms):
                await self._send(f"{BUFFER}.speech_started", item_id=item.id, audio_start_ms=at_ms)
            case events.SpeechStopped(at_ms):
                await self._send(f"{BUFFER}.speech_stopped", item_id=item.id, audio_end_ms=at_ms)
            case events.Committed():
                await self._tell_committed(item)
            case events.Final(said=said, warnings=warnings):
                item.warnings += warnings
                if said:
                    await self._tell_delta(item, said)
            case events.Failed(error):
                item.error = error
            case events.Completed(duration_s):
                self._item, self._previous_id = Item(), item.id
                await self._tell_completed(item, duration_s)
            case events.Cleared():
                self._item = Item()
                await self._send(f"{BUFFER}.cleared")

    async def _tell_delta(self, item: Item, said: Sequence[Said]) -> None:
        before = item.said[-1] if item.said else None
        item.said += said
        delta = formats.continuation(said, before)
        await self._tell_of(item, "delta", delta=delta, **self._logprobs(said, before))

    async def _tell_committed(self, item: Item) -> None:
        after = {"previous_item_id": self._previous_id}
        await self._send(f"{BUFFER}.committed", item_id=item.id, **after)
        message = {
            "id": item.id,
            "object": "realtime.item",
            "type": "message",
            "status": "completed",
            "role": "user",
            "content": [{"type": "input_audio"}],
        }
        for step in ("added", "done"):
            await self._send(f"conversation.item.{step}", item=message, **after)

    async def _tell_completed(self, item: Item, duration_s: float) -> None:
        if item.error:
            await self._tell_of(item, "failed", error=explain(item.error).detail.model_dump())
            return
        text = formats.continuation(item.said)
        bundle, wanted = self._live.setup.bundle, self._session.audio.input.transcription
        languages = candidates(bundle, wanted.language, wanted.languages or ())
        language = identify(text, languages or bundle.manifest.languages)
        extras = formats.usage(duration_s) | formats.languages(language)
        extras |= formats.warnings(item.warnings)
        await self._tell_of(
            item, "completed", transcript=text, **extras, **self._logprobs(item.said)
        )

    def _logprobs(self, said: Sequence[Said], after: Said | None = None) -> formats.Json:
        return {"logprobs": formats.logprobs(said, after)} if self._session.include else {}

    async def _tell_of(self, item: Item, step: str, **fields: object) -> None:
        await self._send(f"{TRANSCRIPTION}.{step}", item_id=item.id, content_index=0, **fields)

    async def _send(self, kind: str, **fields: object) -> None:
        await send(self._socket, _event(kind, **fields))


def _event(kind: str, **fields: object) -> Mapping[str, object]:
    return {"type": kind, "event_id": new_id("event"), **fields}


def _error_event(error: RequestError, cause_id: str | None = None) -> Mapping[str, object]:
    return _event("error", error=error.detail.model_dump() | {"event_id": cause_id})


def _parse(message: str | bytes) -> ClientEvent:
    try:
        return ClientEvent.model_validate_json(message)
    except ValidationError as error:
        raise invalid(error) from None


def _required(name: str, value: Value | None) -> Value:
    if value is None:
        raise RequestError(400, f"The event lacks {name}.", name, "missing_required_parameter")
    return value


def _decode(audio: str) -> bytes:
    try:
        return base64.b64decode(audio, validate=True)
    except ValueError:
        raise RequestError(400, "audio is not base64.", "audio", "invalid_value") from None
