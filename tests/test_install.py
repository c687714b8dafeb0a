"""Installed the way a user would, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.models import HAS_AVX2
from support.servers import run_cli, running_server
from wordspan.audio.sample import PATH, TEXT
from wordspan.options import DEFAULT_MODEL

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "app/wordspan/assets/page"
pytestmark = pytest.mark.slow


def pip(python, *args):
    command = [python, "-m", "pip", *map(str, args)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_transcribes_offline_without_pytorch(transcriber, tmp_path, origin):
    if origin == "wheel":
        pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    python, command = tmp_path / "env/bin/python", [tmp_path / "env/bin/wordspan"]
    pip(python, "install", package)
    assert "torch" not in pip(python, "list")

    offline = {"HF_HUB_OFFLINE": "1"}
    done = run_cli("transcribe", PATH, command=command, cwd=tmp_path, env=offline)
    assert done.stdout == TEXT + "\n", done.stderr
    if HAS_AVX2:
        native = run_cli(
            "verify", DEFAULT_MODEL, "--runtime", "native", command=command, cwd=tmp_path
        )
        assert native.returncode == 0, native.stderr
    with running_server(command=command, env=offline) as server:
        assert server.transcribe(PATH.read_bytes())["text"] == TEXT
        assert server.client.get("/").content == (PAGE / "index.html").read_bytes()
        for file in PAGE.iterdir():
            assert server.client.get(f"/page/{file.name}").content == file.read_bytes()
