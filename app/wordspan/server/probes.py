"""`GET /health` and `GET /ready`."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from wordspan.bundles.bundle import Bundle
from wordspan.pool.service import Service
from wordspan.pool.supervisor import Worker
from wordspan.server.admission import Admission
from wordspan.server.errors import RETRY_AFTER_S, ErrorDetail


class Health(BaseModel):
    status: Literal["ok"]


class ServedModel(BaseModel):
    name: str
    runtime: str
    precision: str
    device: str = Field(description="Core ML's compute units; `cpuOnly` on ONNX Runtime.")
    fallbacks: list[str] = Field(description="What failed its self-check before this, and how.")
    languages: list[str] = Field(description="ISO 639-1. Empty when they are not known.")


class Readiness(BaseModel):
    status: Literal["ready", "loading", "failed", "draining"]
    models: list[ServedModel]
    workers: list[Worker]
    error: ErrorDetail | None = Field(
        default=None,
        description="What the server is waiting for.",
        exclude_if=lambda error: not error,
    )


def _describe(bundle: Bundle) -> ServedModel:
    return ServedModel(
        name=bundle.name,
        runtime=bundle.runtime,
        precision=bundle.precision,
        device=bundle.device,
        fallbacks=list(bundle.fallbacks),
        languages=list(bundle.manifest.languages),
    )


def router(service: Service, admission: Admission) -> APIRouter:
    routes = APIRouter()

    @routes.get("/health")
    async def health() -> Health:
        """200 whenever the process is alive, even while models download."""
        return Health(status="ok")

    @routes.get("/ready", responses={503: {"model": Readiness, "description": "Not ready"}})
    async def ready(response: Response) -> Readiness:
        """200 when requests will be served; otherwise 503, saying what it is waiting for."""
        models = list(map(_describe, service.bundles))
        readiness = Readiness(status="ready", models=models, workers=service.workers.workers)
        if reason := admission.waiting_for:
            response.status_code, response.headers["Retry-After"] = 503, str(RETRY_AFTER_S)
            is_draining, failure = admission.is_draining, service.failure
            readiness.status = "draining" if is_draining else "failed" if failure else "loading"
            readiness.error = ErrorDetail(
                message=reason, type="server_error", param=None, code="not_ready"
            )
        return readiness

    return routes
