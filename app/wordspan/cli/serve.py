"""`wordspan serve`."""

from typing import Annotated

from wordspan.cli.common import ComputeUnits, Precision, Runtime, Threads, setting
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
    max_queue: Annotated[int | None, setting("max_queue")] = None,
    max_upload_mb: Annotated[float | None, setting("max_upload_mb")] = None,
) -> None:
    """Run the server. Each flag is also a variable: WORDSPAN_PORT and so on."""
    run.serve(read_settings(**locals()))
