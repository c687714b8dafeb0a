"""Every failure leaves in OpenAI's error envelope. This is the one place that picks statuses."""

from collections.abc import Collection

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

RETRY_AFTER_S = 1
CLIENT_LEFT = 499  # Nobody receives it; it tells these requests apart in the log and the metrics.
CODES = {
    401: "invalid_api_key",
    403: "foreign_origin",
    404: "not_found",
    405: "method_not_allowed",
    408: "upload_stalled",
    413: "upload_too_large",
    429: "queue_full",
    503: "not_ready",
    507: "disk_full",
}
CAUSES = {
    400: "No file, no audio in it, or a bad option",
    401: "A missing or wrong key",
    403: "A request from another site's page",
    404: "An unknown model",
    408: "The upload stalled",
    413: "The upload is too large, or its audio too long",
    429: "The queue is full",
    500: "A window failed every retry",
    503: "The server is loading or shutting down",
    507: "No disk space for the upload",
}
RETRY = {"Retry-After": str(RETRY_AFTER_S)}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: RETRY,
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
        self.status = status
        self.detail = ErrorDetail(
            message=text, type=kind, param=param, code=code or CODES.get(status)
        )

    @property
    def body(self) -> dict[str, object]:
        return ErrorBody(error=self.detail).model_dump()

    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status, HEADERS.get(self.status))


def explain(error: Exception) -> RequestError:
    match error:
        case RequestError():
            return error
        case UnknownModelError():
            return RequestError(404, str(error), "model", "model_not_found")
        case OptionError():
            return RequestError(400, str(error), error.option, "invalid_option")
        case TooLongError():
            return RequestError(413, str(error), "file", "audio_too_long")
        case AudioError():
            return RequestError(400, str(error), "file", "invalid_audio")
        case ModelError():
            return RequestError(503, str(error))
        case WordspanError():
            return RequestError(500, str(error))
        case HTTPException():
            return RequestError(error.status_code, error.detail)
        case ClientDisconnect():
            return RequestError(CLIENT_LEFT, "The client left.")
    return RequestError(500, "An internal error; see the server's log.")


def invalid(error: ValidationError, prefix: str = "", tags: Collection[str] = ()) -> RequestError:
    """The first thing that is wrong with a message, named by its place in it.

    pydantic counts the `tags` of a union's members as places, which a client would not.
    """
    problem = error.errors()[0]
    places = (str(place) for place in problem["loc"] if place not in tags)
    param = ".".join(filter(None, [prefix, *places]))[:200]
    code = "unknown_parameter" if problem["type"] == "extra_forbidden" else "invalid_value"
    complaint = problem["msg"].removeprefix("Value error, ")
    return RequestError(400, f"{param}: {complaint}." if param else complaint, param or None, code)


def documented() -> dict[int | str, dict[str, object]]:
    """For the entry of a route that takes audio, in the OpenAPI reference."""
    return {status: {"model": ErrorBody, "description": text} for status, text in CAUSES.items()}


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
    return explain(error).response()
