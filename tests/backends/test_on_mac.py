"""Apple's own compiler and kernels. These run on a Mac only."""

import pytest

from support.checkpoints import random_granite
from support.models import COHERE, PARAKEET
from support.servers import run_cli, running_server
from wordspan.audio.sample import PATH, TEXT
from wordspan.backends.machine import macos_version

pytestmark = pytest.mark.skipif(macos_version() < 15, reason="needs macOS 15")
ON_THE_CPU = "--runtime", "coreml", "--compute-units", "cpuOnly"


def test_a_small_package_compiles_and_runs(tmp_path):
    done = run_cli("verify", random_granite(tmp_path / "tiny"), *ON_THE_CPU)
    assert (done.returncode, "coreml in fp16" in done.stdout) == (0, True), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("model", ["granite-5-ctc", PARAKEET, COHERE])
def test_a_real_model_is_served_on_core_ml(model):
    with running_server("--model", model, "--workers", 1, *ON_THE_CPU) as server:
        [served] = server.client.get("/ready").json()["models"]
        assert (served["runtime"], served["fallbacks"]) == ("coreml", [])
        assert server.transcribe(PATH.read_bytes())["text"] == TEXT
