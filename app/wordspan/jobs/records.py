"""What is stored of a job, and what a client is told of it.

The `Struct`s are a released format. A later release may add a field that has a default.
"""

from typing import Any, Literal, get_args

from msgspec import Struct
from pydantic import BaseModel, ConfigDict

Status = Literal["queued", "running", "done", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)
Failure = dict[str, str | None]
"""`message`, `type`, `param` and `code`, as in the answer to a request that fails."""


class Record(Struct, frozen=True, kw_only=True):
    """It stays until the job is deleted."""

    created_at: float = 0.0
    file: str | None
    model: str
    names_model: bool = True
    """Otherwise `model` was the default, and another may answer."""
    format: str
    layout: dict[str, Any]
    """Both are those of its result, unless others are asked for."""
    webhook_url: str | None = None
    key: str | None = None
    """The SHA-256 of its `Idempotency-Key`."""
    digest: str = ""
    """Of all that the client sent."""


class Task(Struct, frozen=True):
    """It goes with the audio, when the job ends."""

    options: dict[str, Any]
    text: str | None = None
    """To align."""


class Progress(Struct, frozen=True):
    done_s: float = 0.0
    duration: float | None = None


class Job(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    id: str
    status: Status
    file: str | None
    """The upload's name, if it had one."""
    model: str
    created_at: float
    """In seconds since 1970."""
    done_s: float
    duration: float | None = None
    """In seconds, once it is known."""
    error: Failure | None = None
    """If it failed, what the request would have been answered with."""

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)
