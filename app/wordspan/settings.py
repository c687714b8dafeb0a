"""The server's settings. Each is a flag of `wordspan serve` and a `WORDSPAN_*` variable."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from wordspan.bundles.bundle import Choice
from wordspan.bundles.catalogue import DEFAULT_MODEL
from wordspan.errors import OptionError

ENV_PREFIX = "WORDSPAN_"


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """The port to listen on; 0 picks a free one."""
    model: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)] = (DEFAULT_MODEL,)
    """A model to serve. Repeatable; the first is the default."""
    runtime: str = "auto"
    """onnx, coreml, or auto for Core ML on a Mac."""
    precision: str | None = None
    """int8 or fp32 on onnx, fp16 on coreml. The default is the model's own."""
    compute_units: str | None = None
    """For Core ML: cpuAndNeuralEngine, cpuAndGPU, cpuOnly or all, in place of the model's own."""
    workers: PositiveInt | None = None
    """Worker processes. The default follows the usable cores."""
    threads: PositiveInt | None = None
    """Threads that ONNX Runtime gives a model. The default follows the usable cores."""
    max_queue: PositiveInt = 64
    """Requests admitted at once, running ones included."""
    max_upload_mb: PositiveFloat = 2048
    """The largest request body, in MiB."""

    def choice(self, model: str) -> Choice:
        return Choice(model, self.runtime, self.precision, self.compute_units)


def read_settings(**flags: Any) -> Settings:
    """Flags that were given win over the environment."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        given = flags.get(name) is not None
        where = f"--{name.replace('_', '-')}" if given else ENV_PREFIX + name.upper()
        raise OptionError(f"{where} is {problem['input']!r}. {problem['msg']}.", name) from error
