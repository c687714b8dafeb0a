"""Sending a command's work to running servers."""

import json
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import IO, Any

import httpx

from wordspan.cli.batch import Answer
from wordspan.cli.client import BusyError, Upload, accepted, new_client, server_url
from wordspan.cli.progress import stated_s
from wordspan.cli.remote_job import RemoteJob
from wordspan.errors import ModelError, WordspanError
from wordspan.formats.transcript import Transcript
from wordspan.pipeline.transcriber import ProgressCallback

FILES_PER_SERVER = 16
PATIENCE_S, REST_S = 600.0, 1.0  # For a server that is full, loading, or away with a job of ours.
ATTEMPTS = 4  # For each server, where a connection fails.
LONG_S, LONG_BYTES = 120.0, 1 << 20  # The second is for a file that states no length.


class Servers:
    """A file goes to the one that has the fewest of ours, and to another if that fails."""

    def __init__(self, urls: Sequence[str]) -> None:
        self._urls, self._client = [server_url(url) for url in urls], new_client()
        self._open, self._failed_at_s = Counter[str](), dict.fromkeys(self._urls, -PATIENCE_S)
        self._lock = threading.Lock()

    def send(
        self,
        route: str,
        options: Mapping[str, Any],
        audio: str | IO[bytes],
        progress: ProgressCallback,
    ) -> Answer:
        upload = Upload(audio if isinstance(audio, str) else audio.read(), options)
        job = RemoteJob(self._client, upload)
        is_long = _is_long(upload.audio)

        def attempt(url: str) -> Transcript:
            answer = job.follow(url, progress) if is_long else None
            return answer or self._post(f"{url}/{route}", upload, progress)

        try:
            return Answer(self._with_retries(attempt, job, progress), job.delete)
        except CancelledError:
            job.delete()
            raise

    def _with_retries(
        self, attempt: Callable[[str], Transcript], job: RemoteJob, progress: ProgressCallback
    ) -> Transcript:
        started_s, failures = time.monotonic(), 0
        while True:
            try:
                with self._least_busy() as url:
                    return attempt(url)
            except BusyError:
                if time.monotonic() > (job.seen_at_s or started_s) + PATIENCE_S:
                    raise
            except httpx.TransportError as error:
                is_awaited = job.seen_at_s and time.monotonic() < job.seen_at_s + PATIENCE_S
                if not is_awaited and (failures := failures + 1) == ATTEMPTS * len(self._urls):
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
        except (BusyError, httpx.TransportError):
            self._failed_at_s[url] = time.monotonic()
            raise
        finally:
            with self._lock:
                self._open[url] -= 1

    def _post(self, url: str, upload: Upload, progress: ProgressCallback) -> Transcript:
        with upload.form(stream=True) as form, self._client.stream("POST", url, **form) as reply:
            lines = accepted(reply).iter_lines()
            for event in (json.loads(line[5:]) for line in lines if line.startswith("data: {")):
                if error := event.get("error"):
                    kind = BusyError if error["code"] == "not_ready" else WordspanError
                    raise kind(error["message"])
                if event["type"] == "done":
                    return Transcript.from_dict(event)
                progress(event["done"], event.get("total"))
        raise httpx.ReadError("The answer broke off.")


def _is_long(audio: str | bytes) -> bool:
    if isinstance(audio, bytes):
        return len(audio) > LONG_BYTES
    length_s = stated_s(audio)
    return length_s > LONG_S if length_s else os.path.getsize(audio) > LONG_BYTES
