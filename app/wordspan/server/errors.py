"""Every failure leaves in OpenAI's error envelope. The library's errors get their statuses here."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection

from wordspan.errors import (
    AudioError,
    ModelError,
    OptionError,
    TooLongError,
    UnknownModelError,
    WordspanError,
)
from wordspan.formats.saved import NotATranscriptError
from wordspan.jobs.errors import KeyReusedError, StoreError, StoreFullError, UnknownJobError

RETRY_AFTER_S = 1
CLIENT_LEFT = 499  # Nobody receives it; it tells these requests apart in the log and the metrics.
STATUSES = {  # Each has its code, unless an error brings its own, and its cause.
    400: (None, "No file, no audio in it, or a bad option"),
    401: ("invalid_api_key", "A missing or wrong key"),
    403: ("foreign_origin", "A request from another site's page"),
    404: ("not_found", "An unknown model"),
    405: ("method_not_allowed", "Another method than POST"),
    408: ("upload_stalled", "The upload stalled"),
    413: ("upload_too_large", "The upload is too large, or its audio too long"),
    429: ("queue_full", "The queue is full"),
    500: (None, "A window failed every retry"),
    503: ("not_ready", "The server is loading or shutting down"),
    507: ("disk_full", "No disk space for the upload"),
}
RETRY = {"Retry-After": str(RETRY_AFTER_S)}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: RETRY,
    500: {"x-should-retry": "false"},  # The server has retried. OpenAI's SDKs would do so again.
    503: RETRY,
}


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class ErrorBody(BaseModel):
    error: ErrorDetail


class RequestError(WordspanError):
    """A failure, with the status that it gets."""

    def __init__(
        self, status: int, message: str, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message)
        kind = "server_error" if status >= 500 else "invalid_request_error"
        text = message.encode(errors="backslashreplace").decode()  # JSON may hold lone surrogates.
        code = code or (STATUSES[status][0] if status in STATUSES else None)
        self.status = status
        self.detail = ErrorDetail(message=text, type=kind, param=param, code=code)

    @property
    def body(self) -> dict[str, object]:
        return ErrorBody(error=self.detail).model_dump()

    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status, HEADERS.get(self.status))


def to_request_error(error: Exception) -> RequestError:
    match error:
        case RequestError():
            return error
        case UnknownModelError():
            return RequestError(404, str(error), "model", "model_not_found")
        case NotATranscriptError():
            return RequestError(400, str(error), error.option, "invalid_value")
        case OptionError():
            return RequestError(400, str(error), error.option, "invalid_option")
        case TooLongError():
            return RequestError(413, str(error), "file", "audio_too_long")
        case AudioError():
            return RequestError(400, str(error), "file", "invalid_audio")
        case ModelError():
            return RequestError(503, str(error))
        case UnknownJobError():
            return RequestError(404, str(error), "id", "job_not_found")
        case KeyReusedError():
            return RequestError(409, str(error), "Idempotency-Key", "idempotency_key_reused")
        case StoreFullError():
            return RequestError(507, str(error))
        case StoreError():
            return RequestError(503, str(error), code="jobs_unavailable")
        case WordspanError():
            return RequestError(500, str(error))
        case HTTPException():
            return RequestError(error.status_code, error.detail)
        case ClientDisconnect():
            return RequestError(CLIENT_LEFT, "The client left.")
    return RequestError(500, "An internal error; see the server's log.")


@contextmanager
def validating(prefix: str = "", tags: Collection[str] = ()) -> Iterator[None]:
    """Refuses a client's message for the first thing that is wrong with it, named by its path.

    pydantic counts the `tags` of a union's members as keys, which a client would not.
    """
    try:
        yield
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        keys = (str(key) for key in problem["loc"] if key not in tags)
        param = ".".join(filter(None, [prefix, *keys]))[:200]
        code = "unknown_parameter" if problem["type"] == "extra_forbidden" else "invalid_value"
        complaint = problem["msg"].removeprefix("Value error, ")
        message = f"{param}: {complaint}." if param else complaint
        raise RequestError(400, message, param or None, code) from None


def error_responses() -> dict[int | str, dict[str, object]]:
    """For the entry of a route that takes audio, in the OpenAPI reference."""
    return {code: {"model": ErrorBody, "description": text} for code, (_, text) in STATUSES.items()}


def install(app: FastAPI) -> None:
    for kind in (WordspanError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _handle)


async def _handle(connection: HTTPConnection, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        route = f"{connection.scope['method']} {connection.url.path}"
        message = f"There is no {route}; /docs lists the routes."
        response = RequestError(error.status_code, message).response()
        response.headers.update(error.headers or {})
        return response
    return to_request_error(error).response()
