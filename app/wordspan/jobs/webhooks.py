"""Telling a client that its job has ended, by Standard Webhooks."""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import httpx
from standardwebhooks.webhooks import Webhook

from wordspan.errors import OptionError, WordspanError
from wordspan.jobs.records import Job

MAX_URL_CHARS, TIMEOUT_S = 2000, 15.0
# A receiver might take these for a way out of the allowed path.
AMBIGUOUS_PATH = re.compile(r"\\|[\x00-\x1f]|%[0-9a-f]{2}|(^|/)\.\.?(;|/|$)", re.IGNORECASE)


class DeliveryError(WordspanError):
    """It names no URL, as one may hold a token."""


def check_url(url: str, prefixes: Sequence[str]) -> None:
    if not prefixes:
        raise OptionError("This server sends no webhooks; it needs --webhook-allow.", "webhook_url")
    if not is_allowed(url, prefixes):
        raise OptionError("webhook_url is not under any --webhook-allow.", "webhook_url")


def is_allowed(url: str, prefixes: Sequence[str]) -> bool:
    """By the parser that will send it."""
    with suppress(httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL(url)
        if len(url) <= MAX_URL_CHARS and not (
            parsed.userinfo or AMBIGUOUS_PATH.search(parsed.path)
        ):
            return any(_is_under(parsed, httpx.URL(prefix)) for prefix in prefixes)
    return False


def _is_under(url: httpx.URL, prefix: httpx.URL) -> bool:
    return _origin(url) == _origin(prefix) and _as_folder(url).startswith(_as_folder(prefix))


def _origin(url: httpx.URL) -> tuple[str, bytes, int]:
    return url.scheme, url.raw_host, url.port or (443 if url.scheme == "https" else 80)


def _as_folder(url: httpx.URL) -> bytes:
    return url.raw_path.partition(b"?")[0].removesuffix(b"/") + b"/"


async def deliver(job: Job, url: str, secret: str) -> None:
    """One try. A receiver that answers 410 wants no more."""
    message_id, now = f"msg_{job.id.removeprefix('job_')}", datetime.now(UTC)
    body = json.dumps(job.to_json())
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        # With a transport of its own, it asks no proxy.
        client = httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(), timeout=None)
        request = client.stream("POST", url, content=body, headers=headers)
        async with asyncio.timeout(TIMEOUT_S), client, request as reply:
            if not reply.is_success and reply.status_code != httpx.codes.GONE:
                raise DeliveryError(f"A webhook was answered with {reply.status_code}.")
    except (httpx.HTTPError, TimeoutError) as error:
        raise DeliveryError(f"A webhook could not be sent: {type(error).__name__}.") from None
