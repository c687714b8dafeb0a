"""Files from the Hugging Face hub, through its own cache."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError

from wordspan.bundles import cache
from wordspan.errors import ModelError

# For a repository that is gated or private, and also for a name that the hub doesn't have.
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class NotOnHubError(ModelError):
    """The hub has no such file."""


def cached(repository: str, file: str, revision: str | None = None) -> Path | None:
    """By default, the newest copy that has been downloaded. Uses no network."""
    path = try_to_load_from_cache(repository, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


def download(repository: str, file: str, revision: str | None, model: str) -> Path:
    """Shows progress. At a pinned revision, a file that is cached costs no network call."""
    # The hub's cache is shared. Should this be killed, the note says that the remains are ours.
    cache.write_note(_note(repository), repository)
    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # The hub lets its HTTP client's own errors through.
        if HTTPStatus.NOT_FOUND in _statuses(error):
            raise NotOnHubError(f"{repository} has no {file}.") from error
        raise _explained(error, repository, model) from error


def _explained(error: Exception, repository: str, model: str) -> ModelError:
    if refusal := next((status for status in _statuses(error) if status in REFUSALS), None):
        return ModelError(
            f"The hub refused access to {repository} ({refusal}). If the name is right, accept "
            f"the model's terms at https://huggingface.co/{repository}, log in with "
            f"`hf auth login` or set HF_TOKEN, and run `wordspan pull {model}`."
        )
    *_, cause = _causes(error)
    reason = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else _first_line(cause)
    return ModelError(
        f"{model} is not cached, and downloading {repository} failed ({reason}). "
        f"Run `wordspan pull {model}` with a connection to huggingface.co."
    )


def _statuses(error: Exception) -> Iterator[int]:
    """The client reports some answers, such as a mirror's, as a failure to connect."""
    return (e.response.status_code for e in _causes(error) if isinstance(e, HfHubHTTPError))


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def interrupted_downloads(repositories: Iterable[str]) -> Iterator[Path]:
    """From these repositories, and those that we began on. Each is locked while it is yielded."""
    noted = (path.read_text() for path in cache.root().glob("downloaded-*"))
    root = Path(constants.HF_HUB_CACHE)
    for repository in sorted({*repositories, *noted}):
        name = "models--" + repository.replace("/", "--")
        for path in (root / name / "blobs").glob("*.incomplete"):
            blob = path.name.partition(".")[0]
            lock = FileLock(root / ".locks" / name / f"{blob}.lock")
            with suppress(OSError), lock.acquire(blocking=False):  # Else it is still going on.
                yield path


def _note(repository: str) -> Path:
    return cache.entry("downloaded", repository)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
