"""`wordspan serve`."""

from pathlib import Path
from typing import Annotated

from wordspan.cli.model_flags import (
    ComputeUnits,
    Precision,
    Runtime,
    SpeakerModel,
    Threads,
    setting,
)
from wordspan.server import run
from wordspan.settings import read_settings


def serve(
    host: Annotated[str | None, setting("host")] = None,
    port: Annotated[int | None, setting("port")] = None,
    model: Annotated[list[str] | None, setting("model")] = None,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    workers: Annotated[int | None, setting("workers")] = None,
    threads: Threads = None,
    speaker_model: SpeakerModel = None,
    max_queue: Annotated[int | None, setting("max_queue")] = None,
    max_upload_mb: Annotated[float | None, setting("max_upload_mb")] = None,
    max_duration_s: Annotated[float | None, setting("max_duration_s")] = None,
    max_streams: Annotated[int | None, setting("max_streams")] = None,
    stall_s: Annotated[float | None, setting("stall_s")] = None,
    hang_s: Annotated[float | None, setting("hang_s")] = None,
    check_s: Annotated[float | None, setting("check_s")] = None,
    drain_s: Annotated[float | None, setting("drain_s")] = None,
    idle_unload_s: Annotated[float | None, setting("idle_unload_s")] = None,
    api_key: Annotated[str | None, setting("api_key")] = None,
    allow_origin: Annotated[list[str] | None, setting("allow_origin")] = None,
    allow_host: Annotated[list[str] | None, setting("allow_host")] = None,
    data_dir: Annotated[Path | None, setting("data_dir")] = None,
    jobs_database: Annotated[str | None, setting("jobs_database")] = None,
    executor_id: Annotated[str | None, setting("executor_id")] = None,
    max_data_gb: Annotated[float | None, setting("max_data_gb")] = None,
    keep_jobs_days: Annotated[float | None, setting("keep_jobs_days")] = None,
    webhook_allow: Annotated[list[str] | None, setting("webhook_allow")] = None,
    webhook_secret: Annotated[str | None, setting("webhook_secret")] = None,
    wyoming_port: Annotated[int | None, setting("wyoming_port")] = None,
    wyoming_partials: Annotated[bool | None, setting("wyoming_partials")] = None,
) -> None:
    """Run the server. Each flag is also a variable: WORDSPAN_PORT and so on."""
    run.serve(read_settings(**locals()))
