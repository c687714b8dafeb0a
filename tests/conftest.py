import os

import pytest
from hypothesis import settings

import wordspan
from support.checkpoints import random_granite
from support.embedder import embedder_folder
from support.models import PARAKEET, TINY_WHISPER, load_native
from support.servers import running_server
from wordspan.options import DEFAULT_MODEL

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Bundles are built afresh, away from the user's own, unless TEST_CACHE names a folder."""
    base = tmp_path_factory.getbasetemp()
    shared_by_workers = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    cache = os.environ.get("TEST_CACHE") or shared_by_workers / "cache"
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WORDSPAN_")]:
            patch.delenv(name)
        patch.setenv("WORDSPAN_CACHE", str(cache))
        patch.setenv("WORDSPAN_SPEAKER_MODEL", str(embedder_folder()))
        yield


@pytest.fixture(scope="session", autouse=True)
def cached_bytecode():
    """Many images forbid it. Each of some hundred child processes would compile the package."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session")
def transcriber(own_cache):
    """On the runtime that `auto` picks, as every fixture is unless its name says another."""
    return wordspan.load()


@pytest.fixture(scope="session")
def parakeet_transcriber(own_cache):
    return wordspan.load(PARAKEET)


@pytest.fixture(scope="session")
def onnx_transcriber(own_cache):
    return wordspan.load(runtime="onnx")


@pytest.fixture(scope="session")
def onnx_parakeet_transcriber(own_cache):
    return wordspan.load(PARAKEET, runtime="onnx")


@pytest.fixture(scope="session")
def native_transcriber(own_cache):
    return load_native(DEFAULT_MODEL)


@pytest.fixture(scope="session")
def native_parakeet_transcriber(own_cache):
    return load_native(PARAKEET)


@pytest.fixture(scope="session")
def whisper_transcriber(own_cache):
    return wordspan.load(TINY_WHISPER, precision="int8")


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A checkpoint that loads at once and talks nonsense, for tests of the server alone."""
    return random_granite(tmp_path_factory.mktemp("toy") / "toy")


@pytest.fixture(scope="session")
def server(own_cache):
    with running_server("--wyoming-port", 0) as server:
        yield server
