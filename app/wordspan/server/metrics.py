"""Prometheus metrics, all recorded in the HTTP process."""

import time
from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordspan.pool.supervisor import Pool
from wordspan.server.admission import Admission

LATENCY_BUCKETS_S = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self, pool: Pool, admission: Admission) -> None:
        self._pool, self._admission = pool, admission
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "wordspan_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.request_seconds = Histogram(
            "wordspan_request_seconds",
            "Time from a request's first byte to its answer's last.",
            ["route"],
            buckets=LATENCY_BUCKETS_S,
            registry=registry,
        )
        self.audio_seconds = Counter(
            "wordspan_audio_seconds", "Audio transcribed.", registry=registry
        )
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        """The figures that are read off the server's state, not counted here."""
        depth, restarts = self._admission.depth, self._pool.restarts
        ready = sum(worker.is_warm for worker in self._pool.workers)
        yield GaugeMetricFamily("wordspan_queue_depth", "Requests waiting or running.", depth)
        yield GaugeMetricFamily("wordspan_workers_ready", "Workers with warm models.", ready)
        yield CounterMetricFamily("wordspan_worker_restarts", "Workers replaced.", restarts)


class CountRequests:
    """ASGI middleware. Labels are route templates, so that no client can add a series."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.request_seconds.labels(route).observe(time.perf_counter() - started)


def router(metrics: Metrics) -> APIRouter:
    routes = APIRouter()

    @routes.get("/metrics", response_class=PlainTextResponse, name="metrics")
    async def scrape() -> Response:
        """Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes
