"""Receiving audio and its options: as a form, as a raw body, or as base64 in JSON."""

import asyncio
import base64
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from pydantic import BaseModel, ConfigDict, JsonValue
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from wordspan.audio.source import read_data_url
from wordspan.errors import AudioError, OptionError
from wordspan.files import DISK_FULL
from wordspan.options import MAX_KEYWORDS, MAX_KNOWN_SPEAKERS
from wordspan.pipeline.speakers import REFERENCES
from wordspan.server.admission import Admission, Slots, interrupted
from wordspan.server.errors import RequestError
from wordspan.server.messages import parse
from wordspan.server.slow_response import Filler, SlowResponse
from wordspan.server.sse import EventStream, Producer
from wordspan.settings import Settings
from wordspan.text.decoding import decode_text

MIB = 1 << 20
MAX_FIELDS, MAX_FIELDS_BYTES = 2 * MAX_KEYWORDS, 2 * MIB
MAX_FILES, MAX_URLS_BYTES = 8 + MAX_KNOWN_SPEAKERS, 16 * MIB
MAX_TRANSCRIPT_MB = 32  # That of twelve hours is about half of this.
TEXT_FILES_MB = {"text": MAX_FIELDS_BYTES // MIB, "transcript": MAX_TRANSCRIPT_MB}
MAX_JSON_MB = 40  # It is parsed in memory. OpenAI's 25 MiB of audio fit, as base64.
STALL_BYTES = 1024  # Less than this in --stall-s is no progress.
MAX_NAME_CHARS = 255

Pairs = list[tuple[str, str]]
Parts = Sequence[tuple[str, str | UploadFile]]
"""Only a known speaker's clip is still a file."""


@dataclass(frozen=True)
class Upload:
    file: IO[bytes]
    """On disk under no name, so that it goes with the process however that ends."""
    fields: Pairs
    """From the query string and the body alike."""
    stack: AsyncExitStack
    """Its slot and its files."""
    references: Sequence[IO[bytes]]
    """The clips of known speakers."""
    name: str | None = None
    """The file's, as a form gave it."""


@dataclass(frozen=True)
class UploadReceiver:
    admission: Admission
    settings: Settings

    @asynccontextmanager
    async def receive(
        self, request: Request, *, raw: bool = True, field: str = "file", slots: Slots | None = None
    ) -> AsyncIterator[Upload]:
        """Admit a request and read it. The block is cancelled if its client leaves.

        A body that is no form is the audio itself if `raw`, and else JSON.
        """
        slots = slots or self.admission.requests
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.admission.admit(slots, request))
            files = await stack.enter_async_context(AsyncExitStack())
            try:
                file, name, given = await self._read(request, files, field, raw=raw)
                fields, references = _without_references(
                    [*request.query_params.multi_items(), *given], files
                )
                file.flush()
            except OSError:
                with suppress(OSError):  # Closing tries the same write again.
                    await files.aclose()
                with needing_disk():
                    raise
            # Once the body is read, the client's leaving is the only message left.
            await stack.enter_async_context(interrupted(request.receive, ClientDisconnect))
            yield Upload(file, fields, stack, references, name)

    def event_stream(self, upload: Upload, produce: Producer) -> EventStream:
        """An answer that outlives the handler, and so takes the upload over from it."""
        return EventStream(produce, upload.stack.pop_all(), self.settings.stall_s)

    def slow_response(
        self, upload: Upload, produce: Callable[[], Awaitable[Response]], filler: Filler
    ) -> SlowResponse:
        """The same, for an answer that comes all at once."""
        return SlowResponse(produce, upload.stack.pop_all(), filler)

    async def _read(
        self, request: Request, files: AsyncExitStack, field: str, *, raw: bool
    ) -> tuple[IO[bytes], str | None, Parts]:
        kind, max_mb = request.headers.get("content-type", "").lower(), self.settings.max_upload_mb
        limit = "--max-upload-mb"
        if not raw and kind.startswith("application/json") and max_mb > MAX_JSON_MB:
            max_mb, limit = MAX_JSON_MB, "JSON may be, in MiB"
        body = self.body(request, max_mb, f"The upload is larger than {limit} ({max_mb:g}).")
        if kind.startswith("multipart/form-data"):
            return await _read_form(request, body, files, field)
        if not raw and not kind.startswith("application/json"):
            raise AudioError(f"No audio file. {_how_to_send(field)}.")
        file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        async for chunk in body:
            file.write(chunk)
        if not file.tell():
            raise AudioError(f"No audio file: the request's body is empty. {_how_to_send(field)}.")
        return file, None, [] if raw else await asyncio.to_thread(_unwrap_json, file)

    async def body(self, request: Request, max_mb: float, refusal: str) -> AsyncGenerator[bytes]:
        """Counts bytes as they arrive, since a chunked body declares no length."""
        stall_s, loop = self.settings.stall_s, asyncio.get_running_loop()
        declared, chunks = int(request.headers.get("content-length", 0)), request.stream()
        received = marked = 0
        deadline = loop.time() + stall_s
        while max(declared, received) <= max_mb * MIB:
            try:
                async with asyncio.timeout_at(deadline):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                raise RequestError(408, f"The upload stalled for {stall_s:g} s.") from None
            if chunk is None:
                return
            received += len(chunk)
            yield chunk
            await asyncio.sleep(0)  # A fast sender must not keep the event loop to itself.
            if received >= marked + STALL_BYTES:
                marked, deadline = received, loop.time() + stall_s
        raise RequestError(413, refusal)


@contextmanager
def needing_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        raise RequestError(507, "The server has no disk space left for the upload.") from None


class _FormParser(MultiPartParser):
    """Decodes the text fields as files are, and limits them together as well as one by one."""

    text_bytes = url_bytes = 0

    def on_part_end(self) -> None:
        super().on_part_end()
        name, value = self.items[-1]
        if isinstance(value, str):
            # Starlette would take whatever is not UTF-8 for Latin-1.
            option = name[:100]
            value = decode_text(self._current_part.data, f"The field {option!r}", option)
            self.items[-1] = name, value
        self._count(name, len(value) if isinstance(value, str) else 0)

    def _count(self, name: str, size: int) -> None:
        self.text_bytes += len(name)
        if _is_reference(name):
            self.url_bytes += size
        else:
            self.text_bytes += size
        if self.url_bytes > MAX_URLS_BYTES:
            raise MultiPartException(f"Its data URLs exceed {MAX_URLS_BYTES // MIB} MiB.")
        if self.text_bytes > MAX_FIELDS_BYTES:
            raise MultiPartException(f"Its text fields exceed {MAX_FIELDS_BYTES // MIB} MiB.")


async def _read_form(
    request: Request, body: AsyncGenerator[bytes], files: AsyncExitStack, field: str
) -> tuple[IO[bytes], str | None, Parts]:
    limits = {"max_files": MAX_FILES, "max_fields": MAX_FIELDS, "max_part_size": MAX_URLS_BYTES}
    try:
        form = await _FormParser(request.headers, body, **limits).parse()
    except MultiPartException as error:
        raise RequestError(400, f"The multipart form can't be used. {error.message}") from error
    files.push_async_callback(form.close)
    audio = form.getlist(field)
    if len(audio) > 1:
        raise AudioError("The form holds several files; send one in each request.")
    if not audio or isinstance(audio[0], str):
        raise AudioError(f"The form holds no audio file. {_how_to_send(field)}.")
    audio[0].file.fileno()  # Moves a small file from memory to disk, where a decoder can read it.
    fields = [(name, value) for name, value in form.multi_items() if name != field]
    parts = [(name, await _text(name, value)) for name, value in fields]
    return audio[0].file, (audio[0].filename or "")[:MAX_NAME_CHARS] or None, parts


def _how_to_send(field: str) -> str:
    return f"Send it as the multipart field {field!r} (curl -F {field}=@talk.m4a)"


def _is_reference(name: str) -> bool:
    return name.removesuffix("[]") == REFERENCES


def _without_references(parts: Parts, files: AsyncExitStack) -> tuple[Pairs, list[IO[bytes]]]:
    clips = as_files([value for name, value in parts if _is_reference(name) and value], files)
    return [(name, str(value)) for name, value in parts if not _is_reference(name)], clips


def as_files(given: Sequence[str | UploadFile], files: AsyncExitStack) -> list[IO[bytes]]:
    """Known speakers' clips on disk, where a decoder can read them. A string is a data URL."""
    clips = []
    if len(given) > MAX_KNOWN_SPEAKERS:
        raise OptionError(f"There are more than {MAX_KNOWN_SPEAKERS} {REFERENCES}.", REFERENCES)
    for value in given:
        if isinstance(value, str):
            clip: IO[bytes] = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            clip.write(read_data_url(value, REFERENCES))
        else:
            (clip := value.file).fileno()
        clip.flush()
        clips.append(clip)
    return clips


async def _text(name: str, value: str | UploadFile) -> str | UploadFile:
    """A text to align may come as a file too: curl -F text=@chapter.txt."""
    if isinstance(value, str) or _is_reference(name):
        return value
    if name not in TEXT_FILES_MB:
        message = f"The field {name[:100]!r} is a file; only 'file' may be one."
        raise OptionError(message, name[:100])
    content = await value.read(TEXT_FILES_MB[name] * MIB + 1)
    if len(content) > TEXT_FILES_MB[name] * MIB:
        raise OptionError(f"The {name} is larger than {TEXT_FILES_MB[name]} MiB.", name)
    return decode_text(content, f"The {name}", name)


class _InputAudio(BaseModel):
    data: str
    format: str = ""  # The content says what it is.


class _JsonUpload(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    input_audio: _InputAudio


def _unwrap_json(file: IO[bytes]) -> Pairs:
    """Leaves the audio in the file, and returns the other keys as a form would hold them."""
    file.seek(0)
    upload = parse(_JsonUpload, file.read())
    try:
        audio = base64.b64decode(upload.input_audio.data)
    except ValueError:
        raise RequestError(400, "input_audio.data is not base64.", "input_audio.data") from None
    file.seek(0)
    file.write(audio)
    file.truncate()
    lists = ((k, v if isinstance(v, list) else [v]) for k, v in upload.__pydantic_extra__.items())
    return [(name, str(value)) for name, values in lists for value in values if value is not None]
