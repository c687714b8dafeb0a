"""Installed the way a user would, away from the checkout."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.models import HAS_KERNELS
from support.servers import run_cli, running_server
from wordspan.audio.sample import PATH, TEXT
from wordspan.options import DEFAULT_MODEL

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "app/wordspan/assets/page"
pytestmark = pytest.mark.slow


def pip(python, *args):
    command = [python, "-m", "pip", *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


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
    if HAS_KERNELS:
        native = run_cli(
            "verify", DEFAULT_MODEL, "--runtime", "native", command=command, cwd=tmp_path
        )
        assert native.returncode == 0, native.stderr
    with running_server(command=command, env=offline) as server:
        assert server.transcribe(PATH.read_bytes())["text"] == TEXT
        assert server.client.get("/").content == (PAGE / "index.html").read_bytes()
        for file in PAGE.iterdir():
            assert server.client.get(f"/page/{file.name}").content == file.read_bytes()


LINUX_TAGS = [f"manylinux_2_{minor}" for minor in range(17, 37)] + ["manylinux2014"]
PLATFORMS = {
    ("linux", "x86_64"): [f"{tag}_x86_64" for tag in LINUX_TAGS],
    ("linux", "aarch64"): [f"{tag}_aarch64" for tag in LINUX_TAGS],
    ("darwin", "arm64"): ["macosx_14_0_arm64"],
}


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize(("system", "processor"), PLATFORMS)
def test_every_supported_platform_has_wheels_for_the_tests(tmp_path, system, processor, python):
    """pip reads markers as they hold on this machine, so ours are settled beforehand."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, groups = settings["project"], settings["dependency-groups"]
    listed = [*project["dependencies"], *project["optional-dependencies"]["coreml"]]
    listed += [*groups["test"], *groups["dev"][1:]]
    there = {"sys_platform": system, "platform_machine": processor, "python_version": python}
    wanted = [r for r in map(Requirement, listed) if not r.marker or r.marker.evaluate(there)]
    flags = [f"--platform={tag}" for tag in PLATFORMS[system, processor]]
    flags += [f"--python-version={python}", "--only-binary=:all:", f"--target={tmp_path}"]
    flags += [f"--constraint={ROOT / 'constraints.txt'}", "--dry-run"]
    names = [str(requirement).partition(";")[0] for requirement in wanted]
    assert "Would install" in pip(sys.executable, "install", *flags, *names)
