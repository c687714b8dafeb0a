"""Files from the Hugging Face hub, through its own cache."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError

from wordspan.bundles import cache
from wordspan.errors import ModelError

# For a repository that is gated or private, and also for a name that the hub doesn't have.
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class NotOnHubError(ModelError):
    """The repository exists, and has no such file."""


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
    except RemoteEntryNotFoundError as error:
        raise NotOnHubError(f"{repository} has no {file}.") from error
    except Exception as error:  # The hub lets its HTTP client's own errors through.
        # The client reports some refusals as a failure to connect, with the truth as cause.
        causes = list(_causes(error))
        statuses = (c.response.status_code for c in causes if isinstance(c, HfHubHTTPError))
        if status := next((status for status in statuses if status in REFUSALS), None):
            raise ModelError(
                f"The hub refused access to {repository} ({status}). If the name is right, accept "
                f"the model's terms at https://huggingface.co/{repository}, log in with "
                f"`hf auth login` or set HF_TOKEN, and run `wordspan pull {model}`."
            ) from error
        root = str(causes[-1]).strip().partition("\n")[0] or type(causes[-1]).__name__
        reason = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else root
        raise ModelError(
            f"{model} is not cached, and downloading {repository} failed ({reason}). "
            f"Run `wordspan pull {model}` with a connection to huggingface.co."
        ) from error


def interrupted_downloads(repositories: Iterable[str]) -> Iterator[Path]:
    """From these repositories, and those that we began on. Each is locked while it is yielded."""
    noted = (path.read_text() for path in cache.root().glob("downloaded-*"))
    for repository in sorted({*repositories, *noted}):
        root, name = Path(constants.HF_HUB_CACHE), f"models--{repository.replace('/', '--')}"
        for path in (root / name / "blobs").glob("*.incomplete"):
            lock = FileLock(root / ".locks" / name / f"{path.name.partition('.')[0]}.lock")
            with suppress(OSError), lock.acquire(blocking=False):  # Else it is still going on.
                yield path


def _note(repository: str) -> Path:
    return cache.entry("downloaded", repository)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
