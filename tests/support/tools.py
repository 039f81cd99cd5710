"""What a test needs besides Python. Where that is missing it is skipped; in `.ci/run` it fails."""

import os
import shutil
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("PREFLIGHT_TOOLS") or CACHE / "cluster-preflight-tools")


def require(program, environment="main"):
    """The path of a program that `.ci/install-tools` installs."""
    found = shutil.which(program, path=TOOLS / environment / "bin")
    return found or _missing(f"{program} ({environment}) is not installed; run .ci/install-tools")


def require_on_path(program):
    return shutil.which(program) or _missing(f"{program} is not installed")


def require_package_index():
    """For tests that run `pip install`. Nothing else in `make test` leaves the machine."""
    if not _in_ci():
        pytest.skip("it downloads packages; PREFLIGHT_REQUIRE_TOOLS=1 runs it")


def _in_ci():
    return bool(os.environ.get("PREFLIGHT_REQUIRE_TOOLS"))


def _missing(reason):
    (pytest.fail if _in_ci() else pytest.skip)(reason)
