"""Calling a running server."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import httpx

from wordspan.errors import ModelError, OptionError, WordspanError
from wordspan.pipeline.speakers import REFERENCES
from wordspan.settings import read_settings

BUSY_STATUSES = (429, 502, 503, 504)
TIMEOUT = httpx.Timeout(600, connect=10)  # A stream of events is never silent for so long.


class BusyError(WordspanError):
    """Another try may go through."""


@dataclass(frozen=True)
class Upload:
    audio: str | bytes
    """A path, or what came on standard input. It may have to be sent again."""
    options: Mapping[str, Any]

    @contextmanager
    def form(self, **more: object) -> Iterator[dict[str, Any]]:
        """As arguments of a request."""
        fields = {n: v for n, v in self.options.items() if v is not None and n != REFERENCES}
        parts = [("file", self.audio), *((REFERENCES, clip) for clip in self.options[REFERENCES])]
        with ExitStack() as stack:
            files = [(name, (_name(p), stack.enter_context(_opened(p)))) for name, p in parts]
            yield {"data": fields | more, "files": files}


def new_client() -> httpx.Client:
    key = read_settings().api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    limits = httpx.Limits(max_connections=None)
    return httpx.Client(headers=headers, timeout=TIMEOUT, limits=limits)


def server_url(given: str) -> str:
    try:
        parsed = httpx.URL(given if "://" in given else f"http://{given}")
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        message = f"--server must be an address such as http://localhost:8000, not {given!r}."
        raise OptionError(message)
    return str(parsed).rstrip("/")


def accepted(reply: httpx.Response) -> httpx.Response:
    """Raises `ModelError` for a refusal that every other file would get too."""
    if reply.is_success:
        return reply
    try:
        error = json.loads(reply.read())["error"]
        message, is_about_file = error["message"], error["param"] in ("file", "start_s", "track")
    except (ValueError, KeyError, TypeError):
        message, is_about_file = f"{reply.url} answered {reply.status_code}.", True
    if reply.status_code in BUSY_STATUSES:
        raise BusyError(message)
    is_wrong_call = reply.status_code in (400, 401, 403, 404) and not is_about_file
    raise ModelError(message) if is_wrong_call else WordspanError(message)


def _name(audio: str | bytes) -> str:
    name = "audio" if isinstance(audio, bytes) else Path(audio).name
    return name.encode(errors="replace").decode()


def _opened(audio: str | bytes) -> IO[bytes]:
    return io.BytesIO(audio) if isinstance(audio, bytes) else Path(audio).open("rb")
