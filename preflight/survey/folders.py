"""What a folder stands for: its root module, and the manifests in and below it."""

from __future__ import annotations

import os
import re

from msgspec import Struct, field

from preflight.model.config import Config
from preflight.model.errors import InputError

TERRAFORM_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")

_DOCUMENT = re.compile(r"\.(ya?ml|json)(\.(erb|j2|tpl|tmpl|gotmpl|tftpl|txt))?$", re.IGNORECASE)
_VENDORED = ("node_modules", "__pycache__")


class Listing(Struct):
    documents: list[str] = field(default_factory=list)
    # Folders with Terraform files, the listed one included.
    modules: list[str] = field(default_factory=list)
    # Each Helm chart's folder, with the files under its templates/.
    charts: dict[str, list[str]] = field(default_factory=dict)


def list_folder(top: str, config: Config) -> Listing:
    listing, seen = Listing(), set()
    pending: list[tuple[str, str | None]] = [(top, _chart_above(top))]
    while pending:
        folder, chart = pending.pop()
        # Symbolic links may lead in a circle.
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        paths = _entries(folder, config)
        folders = [path for path in paths if os.path.isdir(path)]
        _add_files(listing, folder, [path for path in paths if os.path.isfile(path)], chart)
        pending += [(path, chart or _chart_above(path)) for path in reversed(folders)]
    return listing


def _add_files(listing: Listing, folder: str, files: list[str], chart: str | None) -> None:
    if chart is not None:
        listing.charts.setdefault(chart, []).extend(files)
        return
    if any(path.endswith(TERRAFORM_SUFFIXES) for path in files):
        listing.modules.append(folder)
    listing.documents += [
        path for path in files if _DOCUMENT.search(path) and not path.endswith(TERRAFORM_SUFFIXES)
    ]


def _chart_above(folder: str) -> str | None:
    """The chart, if this is its templates folder."""
    parent = os.path.normpath(os.path.join(folder, os.pardir))
    is_templates = os.path.basename(os.path.abspath(folder)) == "templates"
    return parent if is_templates and os.path.isfile(os.path.join(parent, "Chart.yaml")) else None


def _entries(folder: str, config: Config) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        cause = f"the folder cannot be read ({error.strerror})"
        raise InputError(folder, cause, "Check its permissions, or exclude it") from None
    visible = [name for name in names if not name.startswith(".") and name not in _VENDORED]
    paths = [os.path.normpath(os.path.join(folder, name)) for name in visible]
    paths = [path for path in paths if not config.excludes(path)]
    for path in paths:
        if _DOCUMENT.search(path) and not os.path.exists(path):
            raise InputError(path, "this symbolic link leads nowhere", "Mend it, or exclude it")
    return paths
