"""Telling a kustomization by its name. This is light to import."""

from __future__ import annotations

import os
import re

from preflight.readers.files import Files

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def is_kustomization(name: str, files: Files) -> bool:
    """Flux has a kind of the same name, which people also save under it."""
    if os.path.basename(name) not in FILE_NAMES:
        return False
    return not re.search(r"(?m)^apiVersion:.*toolkit\.fluxcd\.io", files.text(name))
