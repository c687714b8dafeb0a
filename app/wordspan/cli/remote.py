"""Sending a command's work to running servers."""

import io
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import httpx

from wordspan.errors import ModelError, OptionError, WordspanError
from wordspan.formats.transcript import Transcript
from wordspan.pipeline.speakers import REFERENCES
from wordspan.pipeline.transcriber import ProgressCallback

FILES_PER_SERVER = 16
BUSY_STATUSES = (429, 502, 503, 504)
PATIENCE_S, REST_S = 600.0, 1.0  # For a server that is full or loading.
ATTEMPTS = 4  # For each server, where a connection fails.
TIMEOUT = httpx.Timeout(600, connect=10)  # A stream of events is never silent for so long.


class _BusyError(WordspanError):
    """Another try may go through."""


class Servers:
    """A file goes to the one that has the fewest of ours, and to another if that fails."""

    def __init__(self, urls: Sequence[str], api_key: str | None) -> None:
        self._urls = [_checked(url) for url in urls]
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        limits = httpx.Limits(max_connections=None)
        self._client = httpx.Client(headers=headers, timeout=TIMEOUT, limits=limits)
        self._open, self._failed_at_s = Counter[str](), dict.fromkeys(self._urls, -PATIENCE_S)
        self._lock = threading.Lock()

    def send(
        self,
        route: str,
        options: Mapping[str, Any],
        audio: str | IO[bytes],
        progress: ProgressCallback,
    ) -> Transcript:
        content = audio if isinstance(audio, str) else audio.read()  # It may have to be sent again.
        deadline_s, failures = time.monotonic() + PATIENCE_S, 0
        while True:
            try:
                with self._least_busy() as url:
                    return self._post(f"{url}/{route}", options, content, progress)
            except _BusyError:
                if time.monotonic() > deadline_s:
                    raise
            except httpx.TransportError as error:
                if (failures := failures + 1) == ATTEMPTS * len(self._urls):
                    is_down = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                    kind = ModelError if is_down else WordspanError
                    raise kind(f"The connection to {url} failed: {error}") from error
            progress(0, None)  # Raises, if the command is stopping.
            time.sleep(REST_S)

    @contextmanager
    def _least_busy(self) -> Iterator[str]:
        with self._lock:
            recently_s = time.monotonic() - 5 * REST_S
            url = min(
                self._urls, key=lambda u: (max(self._failed_at_s[u], recently_s), self._open[u])
            )
            self._open[url] += 1
        try:
            yield url
        except (_BusyError, httpx.TransportError):
            self._failed_at_s[url] = time.monotonic()
            raise
        finally:
            with self._lock:
                self._open[url] -= 1

    def _post(
        self, url: str, options: Mapping[str, Any], audio: str | bytes, progress: ProgressCallback
    ) -> Transcript:
        form = {n: v for n, v in options.items() if v is not None and n != REFERENCES}
        with ExitStack() as stack:
            parts = [("file", audio), *((REFERENCES, clip) for clip in options[REFERENCES])]
            files = [(name, ("audio", stack.enter_context(_opened(part)))) for name, part in parts]
            request = self._client.stream("POST", url, data=form | {"stream": True}, files=files)
            if (reply := stack.enter_context(request)).status_code != httpx.codes.OK:
                raise _refusal(reply)
            for event in (json.loads(x[5:]) for x in reply.iter_lines() if x.startswith("data: {")):
                if error := event.get("error"):
                    kind = _BusyError if error["code"] == "not_ready" else WordspanError
                    raise kind(error["message"])
                if event["type"] == "done":
                    return Transcript.from_dict(event)
                progress(event["done"], event.get("total"))
        raise httpx.ReadError("The answer broke off.")


def _opened(audio: str | bytes) -> IO[bytes]:
    return io.BytesIO(audio) if isinstance(audio, bytes) else Path(audio).open("rb")


def _checked(url: str) -> str:
    try:
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise OptionError(
            f"--server must be an address such as http://localhost:8000, not {url!r}."
        )
    return str(parsed).rstrip("/")


def _refusal(reply: httpx.Response) -> WordspanError:
    try:
        error = json.loads(reply.read())["error"]
        message, is_about_file = error["message"], error["param"] in ("file", "start_s", "track")
    except (ValueError, KeyError, TypeError):
        message, is_about_file = f"{reply.url} answered {reply.status_code}.", True
    if reply.status_code in BUSY_STATUSES:
        return _BusyError(message)
    is_wrong_call = reply.status_code in (400, 401, 403, 404) and not is_about_file
    return ModelError(message) if is_wrong_call else WordspanError(message)
