"""`GET /health`, `GET /ready` and `GET /metrics`."""

from typing import Literal

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import AliasPath, BaseModel, Field

from wordspan.server.admission import Admission
from wordspan.server.errors import RETRY_AFTER_S, ErrorDetail, RequestError
from wordspan.server.metrics import Metrics
from wordspan.serving.service import Service
from wordspan.serving.supervisor import Worker


class Health(BaseModel):
    status: Literal["ok"]


class ServedModel(BaseModel):
    name: str
    runtime: str
    precision: str
    device: str = Field(description="The compute units; `cpuOnly` where there is no choice.")
    fallbacks: list[str] = Field(description="What failed its self-check before this, and how.")
    languages: list[str] = Field(description="ISO 639-1. Empty when they are not known.")
    translates: bool = Field(validation_alias=AliasPath("spec", "translates"))
    placement: dict[str, float] = Field(
        validation_alias=AliasPath("trial", "placement"),
        description="The share of the encoder's work on `cpu`, `gpu` and `neuralEngine`.",
    )
    speeds: dict[float, float] = Field(
        validation_alias=AliasPath("trial", "speeds"),
        description="The encoder's in its self-check, in times real time, by seconds of audio.",
    )


class Readiness(BaseModel):
    status: Literal["ready", "loading", "failed", "draining"]
    models: list[ServedModel]
    workers: list[Worker]
    error: ErrorDetail | None = Field(
        default=None,
        description="What the server is waiting for.",
        exclude_if=lambda error: not error,
    )


def add_routes(api: FastAPI, service: Service, admission: Admission, metrics: Metrics) -> None:
    @api.get("/health")
    async def health() -> Health:
        """200 whenever the process is alive, even while models download."""
        return Health(status="ok")

    @api.get("/ready", responses={503: {"model": Readiness, "description": "Not ready"}})
    async def ready(response: Response) -> Readiness:
        """200 when requests will be served; otherwise 503, saying what it is waiting for."""
        models = [ServedModel.model_validate(b, from_attributes=True) for b in service.bundles]
        readiness = Readiness(status="ready", models=models, workers=service.workers.workers)
        if reason := admission.why_not_ready:
            response.status_code, response.headers["Retry-After"] = 503, str(RETRY_AFTER_S)
            is_draining, failure = admission.is_draining, service.failure
            readiness.status = "draining" if is_draining else "failed" if failure else "loading"
            readiness.error = RequestError(503, reason).detail
        return readiness

    @api.get("/metrics", response_class=PlainTextResponse, name="metrics")
    async def scrape() -> Response:
        """Prometheus's text format."""
        await metrics.count_jobs()
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
