"""Prometheus metrics, all recorded in the HTTP process."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from wordspan.server.admission import Admission

LATENCY_BUCKETS_S = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self, admission: Admission) -> None:
        self._service, self._admission = admission.service, admission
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
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        """The figures that are read off the server's state, not counted here."""
        pool, requests = self._service.workers, self._admission.requests
        gauges = [
            ("ready", "1 when requests will be served.", not self._admission.why_not_ready),
            ("queue_depth", "Requests waiting or running.", requests.taken),
            ("queue_limit", "The most that are admitted at once.", requests.limit),
            ("streams", "Live streams open.", self._admission.streams.taken),
            ("workers_ready", "Workers with warm models.", sum(w.is_warm for w in pool.workers)),
        ]
        for name, meaning, value in gauges:
            yield GaugeMetricFamily(f"wordspan_{name}", meaning, int(value))
        yield CounterMetricFamily("wordspan_audio_seconds", "Audio decoded.", self._service.audio_s)
        yield CounterMetricFamily("wordspan_worker_restarts", "Workers replaced.", pool.restarts)
