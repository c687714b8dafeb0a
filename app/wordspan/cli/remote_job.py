"""A long file as a server's job, which outlasts a restart of that server."""

import atexit
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress

import httpx

from wordspan.cli.client import BusyError, Upload, accepted
from wordspan.cli.common import print_error
from wordspan.errors import WordspanError
from wordspan.formats.transcript import Transcript
from wordspan.pipeline.transcriber import ProgressCallback

POLL_S = 0.5
LOOKUPS = 30  # Behind a balancer, replicas that share no store each know only their own jobs.
NO_JOBS = (404, 405, 507)  # An earlier release, or a full store.
DELETE_S = 5.0


class RemoteJob:
    def __init__(self, client: httpx.Client, upload: Upload) -> None:
        self._client, self._upload, self._key = client, upload, secrets.token_hex(16)
        self._urls: dict[str, str] = {}
        """By its id, where each copy was last seen. Servers that share no store each get one."""
        self.seen_at_s: float | None = None
        atexit.register(_name_leftovers, self._urls)

    def follow(self, server: str, progress: ProgressCallback) -> Transcript | None:
        """To its end, or `None` if this server keeps no jobs. It may be called again, for any."""
        found = (self._look_up("GET", f"{server}/jobs/{job_id}") for job_id in self._urls)
        reply = next((r for r in found if r.status_code != 404), None) or self._create(server)
        if not reply:
            return None
        job = accepted(reply).json()
        self._urls[job["id"]] = url = f"{server}/jobs/{job['id']}"
        while job["status"] in ("queued", "running"):
            self.seen_at_s = time.monotonic()
            progress(job["done_s"], job.get("duration"))
            time.sleep(POLL_S)
            job = self._get(url).json()
        if job["status"] == "failed":
            self.delete()
            raise WordspanError(job["error"]["message"])
        return Transcript.from_dict(self._get(f"{url}/result").json())

    def delete(self) -> None:
        for job_id, url in list(self._urls.items()):
            with suppress(httpx.TransportError):
                if self._look_up("DELETE", url, DELETE_S).status_code in (204, 404):
                    del self._urls[job_id]

    def _create(self, server: str) -> httpx.Response | None:
        headers = {"Idempotency-Key": self._key}
        with self._upload.form() as form:
            reply = self._client.post(f"{server}/jobs", headers=headers, **form)
        return None if reply.status_code in NO_JOBS or "jobs_unavailable" in reply.text else reply

    def _get(self, url: str) -> httpx.Response:
        reply = self._look_up("GET", url)
        if reply.status_code == httpx.codes.NOT_FOUND:
            raise BusyError("The server has lost the job.")
        return accepted(reply)

    def _look_up(self, method: str, url: str, timeout_s: float = 60) -> httpx.Response:
        for _ in range(LOOKUPS):
            reply = self._client.request(method, url, timeout=timeout_s)
            if reply.status_code != httpx.codes.NOT_FOUND:
                break
        return reply


def _name_leftovers(urls: Mapping[str, str]) -> None:
    """A result that could not be written is not lost."""
    for url in urls.values():
        print_error(f"The job {url} is still stored.")
