"""Test dependencies that have no wheels for Linux on Arm. Anywhere else, a missing one fails."""

import importlib
import platform

import pytest

IS_ARM_LINUX = (platform.system(), platform.machine()) == ("Linux", "aarch64")


def import_or_skip_on_arm(name):
    return pytest.importorskip(name) if IS_ARM_LINUX else importlib.import_module(name)
