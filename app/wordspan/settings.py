"""The server's settings. Each is a flag of `wordspan serve` and a `WORDSPAN_*` variable."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from wordspan.errors import OptionError
from wordspan.options import CHECK_S, DEFAULT_MODEL

ENV_PREFIX = "WORDSPAN_"
SECRETS = ("api_key", "jobs_database", "webhook_secret")


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _as_origin(value: str) -> str:
    if not re.fullmatch(r"\*|null|[a-z][\w+.-]*://[^/\s]+/?", value, re.IGNORECASE):
        raise ValueError("An origin is a scheme and a host, such as http://localhost:3000")
    return value.lower().removesuffix("/")


def _as_host(value: str) -> str:
    if not re.fullmatch(r"[\w.-]+", value):
        raise ValueError("A host is a name with no scheme or port, such as speech.example.com")
    return value.lower()


def _as_key(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", value.get_secret_value()):
        raise ValueError("A key is printable ASCII, with no spaces")
    return value


def _as_postgres_url(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"postgres(ql)?://\S*", value.get_secret_value()):
        raise ValueError("It is a URL such as postgresql://user:password@host/database")
    return value


def _as_url_prefix(value: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[^\s?#]*)?", value, re.IGNORECASE):
        raise ValueError("A prefix is a URL with no query, such as https://example.com/hooks")
    return value


def _as_webhook_secret(value: SecretStr) -> SecretStr:
    digits = value.get_secret_value().removeprefix("whsec_").rstrip("=")
    if not re.fullmatch(r"[A-Za-z0-9+/]{2,}", digits) or len(digits) % 4 == 1:
        raise ValueError("A secret is whsec_ and base64, such as that of 32 random bytes")
    return value


Item = TypeVar("Item")
Several = Annotated[tuple[Item, ...], NoDecode, BeforeValidator(_split_commas)]
Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Port = 8000
    """The port to listen on; 0 picks a free one."""
    model: Several[str] = (DEFAULT_MODEL,)
    """A model to serve. Repeatable; the first is the default."""
    runtime: str = "auto"
    """What runs the models. auto takes the fastest that this machine has."""
    precision: str | None = None
    """Of the weights. The default is the model's own."""
    compute_units: str | None = None
    """The device, in place of the model's own."""
    workers: PositiveInt | None = None
    """Worker processes. The default follows the usable cores, and is one on a Mac's devices."""
    threads: PositiveInt | None = None
    """Threads for each window on the CPU. By default they follow the load."""
    speaker_model: Path | None = None
    """A folder with the speaker embedder, to use in place of the download."""
    max_queue: PositiveInt = 64
    """Requests admitted at once, running ones included."""
    max_upload_mb: PositiveFloat = 2048
    """The largest request body, in MiB."""
    max_duration_s: PositiveFloat = 43_200
    """The most decoded audio in one request or live stream."""
    max_streams: PositiveInt = 32
    """Live streams open at once."""
    stall_s: PositiveFloat = 30
    """How long a client may stall in the middle of a request."""
    hang_s: PositiveFloat = 30
    """A worker that takes longer over a window is replaced. A slow machine is given more."""
    check_s: PositiveFloat = CHECK_S
    """How long a model may take to compile and check itself, on each device."""
    drain_s: NonNegativeFloat = 25
    """How long admitted work may take to finish, after SIGTERM."""
    idle_unload_s: PositiveFloat | None = None
    """Free the models' memory after this long without work."""
    api_key: Annotated[SecretStr, AfterValidator(_as_key)] | None = None
    """The bearer token that clients must send."""
    allow_origin: Several[Annotated[str, AfterValidator(_as_origin)]] = ()
    """A site whose pages may call the server, or * for all. Repeatable."""
    allow_host: Several[Annotated[str, AfterValidator(_as_host)]] = ()
    """A name by which a proxy reaches the server on loopback. Repeatable."""
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("wordspan"))
    """Holds the jobs' audio and answers. The default is the user's data folder."""
    jobs_database: Annotated[SecretStr, AfterValidator(_as_postgres_url)] | None = None
    """A Postgres URL, for replicas that share --data-dir. The default is SQLite, in that folder."""
    executor_id: str = Field(default="local", pattern=r"^\w[\w.-]{0,99}$")
    """This server's name among those that share the jobs."""
    max_data_gb: PositiveFloat = 20
    """Past this much stored, a new job is refused."""
    keep_jobs_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    """Delete a job this long after it has ended. By default it stays."""
    webhook_allow: Several[Annotated[str, AfterValidator(_as_url_prefix)]] = ()
    """A URL under which a job's webhook_url may lie. Repeatable."""
    webhook_secret: Annotated[SecretStr, AfterValidator(_as_webhook_secret)] | None = None
    """Signs the webhooks. The default is the file webhook-secret, made in --data-dir."""
    wyoming_port: Port | None = None
    """Also serve Home Assistant's Wyoming protocol, usually on 10300."""
    wyoming_partials: bool = True
    """Send Wyoming's clients the words as they are spoken. Home Assistant ignores them."""


def read_settings(**flags: Any) -> Settings:
    """Flags that were given win over the environment."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        given = flags.get(name) is not None
        where = f"--{name.replace('_', '-')}" if given else ENV_PREFIX + name.upper()
        value = "not usable" if name in SECRETS else repr(problem["input"])
        complaint = problem["msg"].removeprefix("Value error, ")
        raise OptionError(f"{where} is {value}. {complaint}.", name) from None
