import pytest

from support.checkpoints import random_granite
from support.servers import build_for_core_ml, on_a_mac, run_cli
from support.wheels import IS_ARM_LINUX

collect_ignore = ["test_coreml.py", "test_devices.py"] if IS_ARM_LINUX else []


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A random Granite whose first activations are as large as Parakeet's, and its bundle."""
    folder = tmp_path_factory.mktemp("tiny")
    checkpoint = random_granite(folder / "tiny", loudness=3000)
    return checkpoint, build_for_core_ml(checkpoint, folder / "bundle")


@pytest.fixture
def mac(tmp_path):
    """Runs the command on a stand-in Mac with an empty cache. `events` is what Core ML saw."""

    def run(*args, **settings):
        return run_cli(*args, env=run.env(**settings))

    def events(kind):
        lines = [line.split() for line in (tmp_path / "events").read_text().splitlines()]
        return [line[1:] for line in lines if line[0] == kind]

    cache = {"WORDSPAN_CACHE": str(tmp_path / "cache")}
    run.env, run.events = lambda **s: on_a_mac(tmp_path / "events", **s) | cache, events
    return run
