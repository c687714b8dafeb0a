"""`WS /v1/realtime`, for transcription sessions."""

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from fastapi import FastAPI, WebSocket
from pydantic import BaseModel

from wordspan.errors import TooLongError, WordspanError
from wordspan.option_set import OptionSet
from wordspan.pipeline.live import events
from wordspan.server.access_log import new_id
from wordspan.server.admission import Admission, Place
from wordspan.server.errors import RequestError, to_request_error
from wordspan.server.fields import Fields
from wordspan.server.messages import parse
from wordspan.server.routes.openai import formats
from wordspan.server.routes.openai.session import Session
from wordspan.server.sockets import accept, close, receive, send, websocket_session
from wordspan.serving.service import Service
from wordspan.warnings import TranscriptWarning
from wordspan.words.word import TimedWord

Value = TypeVar("Value")

BUFFER, TRANSCRIPTION = "input_audio_buffer", "conversation.item.input_audio_transcription"
CLIENT_EVENTS = ("session.update", f"{BUFFER}.append", f"{BUFFER}.commit", f"{BUFFER}.clear")
SHORTEST_COMMIT_S = 0.1


class Query(OptionSet):
    intent: Literal["transcription"] = "transcription"
    model: str | None = None


class ClientEvent(BaseModel):
    type: str | None = None
    event_id: str | None = None
    session: dict[str, Any] | None = None
    audio: str | None = None


@dataclass
class Item:
    """One turn."""

    id: str = field(default_factory=lambda: new_id("item"))
    words: list[TimedWord] = field(default_factory=list)
    warnings: list[TranscriptWarning] = field(default_factory=list)
    error: WordspanError | None = None


def add_routes(api: FastAPI, service: Service, admission: Admission) -> None:
    @api.websocket("/v1/realtime")
    async def realtime(socket: WebSocket) -> None:
        # LiveKit connects again after a close frame, but not after a refusal or an `error`.
        try:
            async with websocket_session(socket, admission, _last_event) as place:
                await Realtime(socket, service).run(admission, place)
        except RequestError as refusal:
            await accept(socket)
            await close(socket, refusal)


class Realtime:
    def __init__(self, socket: WebSocket, service: Service) -> None:
        query = Fields(socket.query_params.multi_items(), Query.fields()).parse(Query)
        wanted = {"transcription": {"model": query.model}}
        self._session = Session(id=new_id("sess")).updated({"audio": {"input": wanted}})
        self._socket, self._service = socket, service
        self._live = service.open_stream(self._session.config(service))
        self._items = defaultdict[int, Item](Item)
        """By turn. Speech may start in one while the model is still at work on those before."""
        self._turn = 0
        self._previous_id: str | None = None

    async def run(self, admission: Admission, place: Place) -> None:
        await self._send_session("created")
        await self._live.run(self._receive_events(admission, place), self._emit)

    async def _receive_events(self, admission: Admission, place: Place) -> None:
        """A bad event gets an error, and the session goes on."""
        async with admission.receiving(place):
            while True:
                message, event = await receive(self._socket, place), ClientEvent()
                try:
                    event = parse(ClientEvent, message)
                    await self._handle(event)
                except TooLongError:
                    raise
                except WordspanError as error:
                    await send(self._socket, _error_event(to_request_error(error), event.event_id))

    async def _handle(self, event: ClientEvent) -> None:
        match event.type:
            case "session.update":
                session = self._session.updated(_required("session", event.session))
                await self._live.configure(session.config(self._service))
                self._session = session
                await self._send_session("updated")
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
                name, known = (event.type or "")[:100], ", ".join(CLIENT_EVENTS)
                message = f"Unknown event {name!r}. This session takes: {known}."
                raise RequestError(400, message, "type", "invalid_value")

    async def _emit(self, event: events.Event) -> None:
        item = self._items[event.turn if isinstance(event, events.SpeechEvent) else self._turn]
        match event:
            case events.SpeechStarted(at_ms):
                await self._send(f"{BUFFER}.speech_started", item_id=item.id, audio_start_ms=at_ms)
            case events.SpeechStopped(at_ms):
                await self._send(f"{BUFFER}.speech_stopped", item_id=item.id, audio_end_ms=at_ms)
            case events.Committed():
                await self._send_committed(item)
            case events.Final(words, warnings):
                item.warnings += warnings
                if words:
                    await self._send_delta(item, words)
            case events.Failed(error):
                item.error = error
            case events.Completed():
                self._previous_id = self._next_turn().id
                await self._send_completed(item, event)
            case events.Skipped():
                self._next_turn()
            case events.Cleared():
                self._next_turn()
                await self._send(f"{BUFFER}.cleared")

    def _next_turn(self) -> Item:
        """Returns the item that is over."""
        self._turn += 1
        return self._items.pop(self._turn - 1)

    async def _send_session(self, step: str) -> None:
        session = self._session.shown(self._live.config.bundle.name)
        await self._send(f"session.{step}", session=session)

    async def _send_delta(self, item: Item, words: Sequence[TimedWord]) -> None:
        delta = formats.delta(words, item.words, logprobs=bool(self._session.include))
        item.words += words
        await self._send_about(item, "delta", **delta.to_json())

    async def _send_committed(self, item: Item) -> None:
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

    async def _send_completed(self, item: Item, turn: events.Completed) -> None:
        if item.error:
            error = to_request_error(item.error).detail
            await self._send_about(item, "failed", error=error.model_dump())
            return
        language, logprobs = turn.language if item.words else None, bool(self._session.include)
        facts = language, turn.duration_s, item.warnings
        body = formats.transcription(item.words, *facts, logprobs=logprobs).to_json()
        leading = {"transcript": body.pop("text"), "usage": body.pop("usage")}
        await self._send_about(item, "completed", **leading, **body)

    async def _send_about(self, item: Item, step: str, **fields: object) -> None:
        await self._send(f"{TRANSCRIPTION}.{step}", item_id=item.id, content_index=0, **fields)

    async def _send(self, kind: str, **fields: object) -> None:
        await send(self._socket, _event(kind, **fields))


def _event(kind: str, **fields: object) -> Mapping[str, object]:
    return {"type": kind, "event_id": new_id("event"), **fields}


def _error_event(error: RequestError, cause_id: str | None = None) -> Mapping[str, object]:
    return _event("error", error=error.detail.model_dump() | {"event_id": cause_id})


def _last_event(error: RequestError) -> Mapping[str, object]:
    """None, where a new connection is the remedy."""
    return {} if error.status in (429, 503) else _error_event(error)


def _required(name: str, value: Value | None) -> Value:
    if value is None:
        raise RequestError(400, f"The event lacks {name}.", name, "missing_required_parameter")
    return value


def _decode(audio: str) -> bytes:
    try:
        return base64.b64decode(audio, validate=True)
    except ValueError:
        raise RequestError(400, "audio is not base64.", "audio", "invalid_value") from None
