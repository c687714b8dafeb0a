"""`wordspan jobs`."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any

import typer

from wordspan.cli.common import printable
from wordspan.errors import WordspanError, one_of
from wordspan.jobs.records import STATUSES
from wordspan.settings import read_settings

PAGE_JOBS = 1000
ROW = "{:<36}  {:<7}  {:<16}  {:>19}  {}"


def jobs(
    server: Annotated[str | None, typer.Option(help="The default is this machine's.")] = None,
    status: Annotated[str | None, typer.Option(help=f"Only: {', '.join(STATUSES)}.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Each as a line of JSON.")] = False,
) -> None:
    """List a running server's jobs, the newest first."""
    query = {"status": one_of("status", status, STATUSES)} if status else {}
    found = list(_listed(server or f"127.0.0.1:{read_settings().port}", query))
    if not as_json:
        print(ROW.format("ID", "STATUS", "CREATED", "DONE", "FILE"))
    for job in found:
        print(json.dumps(job, ensure_ascii=False) if as_json else _row(job))


def _listed(server: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
    import httpx  # Slow to import.

    from wordspan.cli.client import accepted, new_client, server_url

    url, query = server_url(server), query | {"limit": PAGE_JOBS}
    with new_client() as client:
        while True:
            try:
                page = accepted(client.get(f"{url}/jobs", params=query)).json()
            except httpx.TransportError as error:
                raise WordspanError(f"The connection to {url} failed: {error}") from error
            yield from page["data"]
            if not page["has_more"]:
                return
            query["after"] = page["data"][-1]["id"]


def _row(job: dict[str, Any]) -> str:
    created = datetime.fromtimestamp(job["created_at"]).strftime("%Y-%m-%d %H:%M")
    times_s = [job[key] for key in ("done_s", "duration") if key in job]
    done = " / ".join(str(timedelta(seconds=round(time_s))) for time_s in times_s)
    error = f" ({job['error']['message']})" if "error" in job else ""
    return printable(
        ROW.format(job["id"], job["status"], created, done, (job["file"] or "-") + error)
    )
