"""Who may call at all: ASGI middleware for the key, and for other sites' pages."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from wordspan.server.errors import RequestError
from wordspan.settings import Settings

OPEN_PATHS = re.compile(r"/(health|ready|metrics|page/[\w.-]+)?")
KEY_PROTOCOL = "openai-insecure-api-key."  # A browser can't set a WebSocket's headers.
# No public DNS answers for these, so no other site can rebind one. Containers reach their host
# as host.docker.internal.
LOCAL_NAMES = re.compile(r"(.+\.)?localhost|.+\.internal")
PROXY_HEADERS = ("via", "forwarded", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")

Check = Callable[[HTTPConnection], None]


@dataclass(frozen=True)
class AccessCheck:
    app: ASGIApp
    check: Check

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self.check(HTTPConnection(scope))
        except RequestError as error:
            await error.response()(scope, receive, send)
        else:
            await self.app(scope, receive, send)


def check_key(key: str, connection: HTTPConnection) -> None:
    if OPEN_PATHS.fullmatch(connection.scope["path"]):
        return
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    offers = [token.strip()] if scheme.lower() == "bearer" else []
    for protocol in connection.scope.get("subprotocols", ()):
        if protocol.startswith(KEY_PROTOCOL):
            offers.append(unquote(protocol.removeprefix(KEY_PROTOCOL)))
    if not offers:
        raise RequestError(401, "This server needs its key, as `Authorization: Bearer KEY`.")
    # Digests are all of one length, so the time gives away not even that of the key.
    if not any(hmac.compare_digest(_digest(offer), _digest(key)) for offer in offers):
        raise RequestError(401, "The API key is wrong.")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def check_site(settings: Settings, is_loopback: bool, connection: HTTPConnection) -> None:
    """Any page can make a browser post to loopback, and by rebinding its name read the answer."""
    host, origin = (connection.headers.get(name, "").lower() for name in ("host", "origin"))
    name = _without_port(host)
    if is_loopback and name and not _is_local(name) and name not in settings.allow_host:
        message = f"The host {name[:100]!r} is not this server's. --allow-host admits it."
        raise RequestError(403, message, code="foreign_host")
    is_own = origin in ("", f"http://{host}", f"https://{host}")
    is_allowed = origin in settings.allow_origin or "*" in settings.allow_origin
    if not is_own and not is_allowed and (is_loopback or not settings.api_key):
        message = f"Pages from {origin[:100]!r} may not call this server. --allow-origin lets them."
        raise RequestError(403, message)


def is_owner(settings: Settings, is_loopback: bool, connection: HTTPConnection) -> bool:
    """It has passed the check of a key; or is on this machine, and is not just any site's page."""
    host, origin = (connection.headers.get(name, "").lower() for name in ("host", "origin"))
    is_proxied = any(name in connection.headers for name in PROXY_HEADERS)
    is_near = is_loopback and _is_local(_without_port(host)) and not is_proxied
    is_named = origin in ("", f"http://{host}", f"https://{host}", *settings.allow_origin)
    return bool(settings.api_key) or (is_near and is_named)


def _without_port(host: str) -> str:
    return re.sub(r":\d*$", "", host).strip("[]").removesuffix(".")


def _is_local(name: str) -> bool:
    """Rebinding needs a name, so any address will do."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return bool(LOCAL_NAMES.fullmatch(name))
    return True
