"""Receiving audio and its options, as a form or as a raw body."""

import asyncio
import errno
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from wordspan.errors import AudioError, OptionError

MIB = 1 << 20
HOW_TO_SEND = "Send it as the multipart field 'file' (curl -F file=@talk.m4a) or as the raw body."


@dataclass(frozen=True)
class Upload:
    path: Path
    fields: list[tuple[str, str]]
    """From the query string and the form alike."""


@asynccontextmanager
async def receive_upload(request: Request, max_mb: float) -> AsyncIterator[Upload]:
    """The audio in a temporary file, which the decoder's process can open."""
    request, fields = _limited(request, max_mb), request.query_params.multi_items()
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    try:
        with tempfile.NamedTemporaryFile(prefix="wordspan-") as file:
            if is_form:
                fields += await _save_form(request, file)
            else:
                await _save_body(request, file)
            file.flush()
            yield Upload(Path(file.name), fields)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise HTTPException(507, "The server has no disk space left for the upload.") from error


async def _save_body(request: Request, file: IO[bytes]) -> None:
    async for chunk in request.stream():
        file.write(chunk)
    if not file.tell():
        raise AudioError(f"No audio file: the request's body is empty. {HOW_TO_SEND}")


async def _save_form(request: Request, file: IO[bytes]) -> list[tuple[str, str]]:
    async with request.form() as form:
        audio = form.getlist("file")
        if len(audio) > 1:
            raise AudioError("The form holds several files; send one in each request.")
        if not audio or not isinstance(audio[0], UploadFile):
            raise AudioError(f"The form holds no audio file. {HOW_TO_SEND}")
        await asyncio.to_thread(shutil.copyfileobj, audio[0].file, file)
        return [(name, _text(name, value)) for name, value in form.multi_items() if name != "file"]


def _text(name: str, value: str | UploadFile) -> str:
    if not isinstance(value, str):
        raise OptionError(f"The field {name!r} is a file; only 'file' may be one.", name)
    return value


def _limited(request: Request, max_mb: float) -> Request:
    """Counts bytes as they arrive, since a chunked body declares no length."""
    too_large = HTTPException(413, f"The upload is larger than --max-upload-mb ({max_mb:g}).")
    if int(request.headers.get("content-length", 0)) > max_mb * MIB:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > max_mb * MIB:
            raise too_large
        return message

    return Request(request.scope, receive)
