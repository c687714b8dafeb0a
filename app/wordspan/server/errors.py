"""Every failure leaves in OpenAI's error envelope. This is the one place that picks statuses."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wordspan.errors import AudioError, ModelError, OptionError, UnknownModelError, WordspanError

RETRY_AFTER_S = 1
CLIENT_LEFT = 499  # Nobody receives it; it tells these requests apart in the log and the metrics.
CODES = {
    404: "not_found",
    405: "method_not_allowed",
    413: "upload_too_large",
    429: "queue_full",
    503: "not_ready",
    507: "disk_full",
}


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class ErrorBody(BaseModel):
    error: ErrorDetail


def install(app: FastAPI) -> None:
    for kind in (WordspanError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _handle)


async def _handle(request: Request, error: Exception) -> JSONResponse:
    match error:
        case UnknownModelError():
            return _envelope(404, str(error), "model", "model_not_found")
        case OptionError():
            return _envelope(400, str(error), error.option, "invalid_option")
        case AudioError():
            return _envelope(400, str(error), "file", "invalid_audio")
        case ModelError():
            return _envelope(503, str(error))
        case WordspanError():
            return _envelope(500, str(error))
        case HTTPException(status_code=404 | 405):
            message = f"There is no {request.method} {request.url.path}; /docs lists the routes."
            response = _envelope(error.status_code, message)
            response.headers.update(error.headers or {})
            return response
        case HTTPException():
            return _envelope(error.status_code, error.detail)
        case ClientDisconnect():
            return _envelope(CLIENT_LEFT, "The client left.")
    return _envelope(500, "An internal error; see the server's log.")


def _envelope(
    status: int, message: str, param: str | None = None, code: str | None = None
) -> JSONResponse:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    detail = ErrorDetail(message=message, type=kind, param=param, code=code or CODES.get(status))
    headers = {"Retry-After": str(RETRY_AFTER_S)} if status in (429, 503) else None
    return JSONResponse(ErrorBody(error=detail).model_dump(), status, headers)
