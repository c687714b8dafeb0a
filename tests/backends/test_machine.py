import sys
from pathlib import Path

import pytest

from support.servers import run_cli
from wordspan.backends import machine
from wordspan.backends.machine import quotas

V1_QUOTA, V1_PERIOD = "cpu,cpuacct/cpu.cfs_quota_us", "cpu,cpuacct/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/\n", {"cpu.max": "max 100000\n"}, []),
        ("0::/a/b\n", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "50000 100000"}, [4, 1]),
        ("5:memory:/x\n3:cpu,cpuacct:/x\n", {V1_QUOTA: "300000\n", V1_PERIOD: "100000\n"}, [3]),
        ("3:cpu,cpuacct:/\n", {V1_QUOTA: "-1\n", V1_PERIOD: "100000\n"}, []),
    ],
)
def test_a_quota_is_found_wherever_a_container_or_systemd_puts_it(
    tmp_path, memberships, files, expected
):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(quotas(tmp_path, memberships)) == expected


def test_every_command_raises_the_limit_on_open_files():
    script = """
import atexit, resource
from wordspan.cli import main
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
atexit.register(lambda: print(resource.getrlimit(resource.RLIMIT_NOFILE)[0]))
main()
"""
    assert run_cli("models", command=(sys.executable, "-c", script)).stdout.split()[-1] == "1000"


def test_a_macs_tools_are_found_whatever_the_path(monkeypatch, tmp_path):
    stand_ins = Path(__file__).parents[1] / "support/mac/bin"
    monkeypatch.setattr(machine, "SYSTEM_FOLDERS", (str(stand_ins),))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert machine._output("sysctl", "-n", "hw.model").startswith("Mac")
