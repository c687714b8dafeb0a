"""What `wordspan verify` prints: facts, each behind its label."""

import platform
from collections.abc import Iterable, Iterator

from wordspan import __version__
from wordspan.backends import BACKENDS, machine
from wordspan.bundles.bundle import Trial
from wordspan.bundles.keys import installed_version

Fact = tuple[str, str]


def print_facts(facts: Iterable[Fact]) -> None:
    for label, fact in facts:
        print(f"{label:8} {fact}")


def print_report(trials: Iterable[Trial], outcome: Iterable[Fact]) -> None:
    """One fenced block, to paste into a bug report."""
    runtimes = (backend.distribution for backend in BACKENDS.values())
    packages = ["numpy", *(name for name in runtimes if name != "wordspan")]
    versions = [f"wordspan {__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {installed_version(name) or 'absent'}" for name in packages]
    print("```text")
    print_facts([*machine.describe().items(), ("versions", ", ".join(versions))])
    for trial in trials:
        print()
        print_facts([("tried", trial.bundle), *measurements(trial)])
    print()
    print_facts(outcome)
    print("```")


def measurements(trial: Trial) -> Iterator[Fact]:
    if trial.load_s:
        shares = (f"{share:.0%} {device}" for device, share in trial.placement.items())
        yield "runs on", ", ".join(shares) or "unknown"
        yield "load", f"{trial.load_s:.1f} s"
    if trial.speeds:
        speeds = (f"{speed:g} at {bucket_s:.0f} s" for bucket_s, speed in trial.speeds.items())
        yield "encoder", f"{', '.join(speeds)} (times real time)"
    if trial.failure:
        yield "failed", trial.failure
