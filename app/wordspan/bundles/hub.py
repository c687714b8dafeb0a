"""Files from the Hugging Face hub, through its own cache."""

from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError

from wordspan.errors import ModelError


class NotOnHubError(ModelError):
    """The repository exists, and has no such file."""


def cached(repository: str, file: str) -> Path | None:
    """The newest copy that has been downloaded. Uses no network."""
    path = try_to_load_from_cache(repository, file)
    return Path(path) if isinstance(path, str) else None


def download(repository: str, file: str, revision: str | None, model: str) -> Path:
    """Shows progress. At a pinned revision, a file that is cached costs no network call."""
    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except RemoteEntryNotFoundError as error:
        raise NotOnHubError(f"{repository} has no {file}.") from error
    except Exception as error:  # The hub lets its HTTP client's own errors through.
        reason = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else _root_cause(error)
        raise ModelError(
            f"{model} is not cached, and downloading {repository} failed ({reason}). "
            f"Run `wordspan pull {model}` with a connection to huggingface.co."
        ) from error


def _root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0] or type(error).__name__
