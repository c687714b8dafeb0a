"""Finding a Python, on a machine whose own is too old or too new."""

import shutil
import subprocess
import sys

import pytest

from support.speech import ROOT

MAKE = shutil.which("make")
pytestmark = pytest.mark.skipif(not MAKE, reason="needs make")


@pytest.mark.parametrize("version", ["(3, 9, 6)", "(3, 14, 0)"])
def test_an_unsuitable_python_gets_one_line_and_spoils_nothing(tmp_path, version):
    def plan():
        command = [MAKE, "--dry-run", "serve", f"VENV={tmp_path / 'venv'}"]
        env = {"PATH": str(programs)}
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)

    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "sh").symlink_to(shutil.which("sh"))
    lie = f"import sys; sys.version_info = {version}; "
    (programs / "python3").write_text(f'#!/bin/sh\nexec {sys.executable} -c "{lie}$2"\n')
    (programs / "python3").chmod(0o755)
    done = plan()
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "brew install python@3.13" in done.stderr

    # What that Python would have left behind.
    shutil.copytree(programs, tmp_path / "venv/bin", symlinks=True)
    for name in ("python", "pip"):
        (tmp_path / "venv/bin" / name).symlink_to("python3")
    (tmp_path / "venv/pyvenv.cfg").touch()
    (programs / "python3.12").symlink_to(sys.executable)
    assert plan().stdout.startswith('"python3.12" -m venv --clear')
