"""Prometheus metrics, all recorded in the HTTP process."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from wordspan.jobs.errors import StoreError
from wordspan.jobs.manager import JobManager
from wordspan.jobs.records import STATUSES
from wordspan.server.admission import Admission

CENSUS_S = 3.0
LATENCY_BUCKETS_S = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self, admission: Admission, jobs: JobManager) -> None:
        self._service, self._admission, self._jobs = admission.service, admission, jobs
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
        self._job_counts = Gauge("wordspan_jobs", "Jobs stored.", ["status"], registry=registry)
        self._oldest_job_s = Gauge(
            "wordspan_oldest_job_age_seconds",
            "Of the jobs that are queued or running.",
            registry=registry,
        )
        registry.register(self)

    async def count_jobs(self) -> None:
        """While their store doesn't answer, the last figures stand."""
        with suppress(StoreError, TimeoutError):
            counts, age_s = await asyncio.wait_for(self._jobs.census(), CENSUS_S)
            self._oldest_job_s.set(age_s)
            for status in STATUSES:
                self._job_counts.labels(status).set(counts[status])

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
