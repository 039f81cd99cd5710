"""Finding the programs that `.ci/install-tools` installs."""

import os
import shutil
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("PREFLIGHT_TOOLS") or CACHE / "cluster-preflight-tools")


def require(program, environment="main"):
    """The program's path. Where it is missing the test is skipped, except in CI, where it fails."""
    found = shutil.which(program, path=TOOLS / environment / "bin")
    if found is None:
        reason = f"{program} ({environment}) is not installed; run .ci/install-tools"
        if os.environ.get("PREFLIGHT_REQUIRE_TOOLS"):
            pytest.fail(reason)
        pytest.skip(reason)
    return found
