"""The HTTP application."""

import socket

import uvicorn
from fastapi import FastAPI

from wordspan import __version__
from wordspan.pool.service import Service
from wordspan.server import errors, metrics, probes, transcribe
from wordspan.server.admission import Admission
from wordspan.settings import Settings

SHUTDOWN_S = 25  # For running requests to finish. Without it, one stalled upload blocks the exit.


def create_app(settings: Settings, service: Service) -> FastAPI:
    admission = Admission(service, settings.max_queue)
    counts = metrics.Metrics(service.workers, admission)
    app = FastAPI(
        title="Wordspan",
        summary="Every word, with the samples in which it was said and a confidence.",
        version=__version__,
        redoc_url=None,
    )
    errors.install(app)
    app.add_middleware(metrics.CountRequests, metrics=counts)
    app.include_router(transcribe.router(service, admission, counts, settings.max_upload_mb))
    app.include_router(probes.router(service))
    app.include_router(metrics.router(counts))
    return app


async def serve_http(settings: Settings, service: Service, listener: socket.socket) -> None:
    """Until a signal comes."""
    app = create_app(settings, service)
    config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=SHUTDOWN_S)
    await uvicorn.Server(config).serve([listener])
