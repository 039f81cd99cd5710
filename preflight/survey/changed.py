"""Which folders to check when some files of a repository have changed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from preflight.model.config import Config
from preflight.readers.files import Files
from preflight.readers.hcl.suffixes import TERRAFORM_SUFFIXES
from preflight.survey.folders import list_folder

# In native and in JSON syntax. Parsing every module of the repository would make a commit slow.
_LOCAL_SOURCE = re.compile(r'(?m)^[^#\n]*?\bsource"?\s*[=:]\s*"(\.\.?/[^"\n]*|\.\.)"')
_BLOCK_COMMENT = re.compile(r"(?ms)^\s*(/\*.*?\*/|//[^\n]*)")


def affected_folders(changed: Iterable[str], config: Config, files: Files) -> list[str]:
    """Root modules, and folders of manifests outside any. Paths are from the working folder.

    A module that others call stands for its callers: alone, it would be judged by its defaults.
    """
    modules = set(list_folder(".", config).modules)
    callers = _callers(modules, files)
    folders: set[str] = set()
    for path in map(os.path.relpath, changed):
        hidden = any(name.startswith(".") and name != ".." for name in path.split(os.sep))
        if hidden or config.excludes(path):
            continue
        folder = os.path.dirname(path) or "."
        if module := _module_above(folder, modules):
            folders |= _roots(module, callers)
        elif (
            os.path.isfile(path)
            and files.is_text(path)
            and "apiversion" in files.text(path).lower()
        ):
            folders.add(folder)
    return sorted(folders)


def _module_above(folder: str, modules: set[str]) -> str | None:
    while folder not in modules:
        if folder == "." or os.path.basename(folder) == "..":
            return None
        folder = os.path.dirname(folder) or "."
    return folder


def _callers(modules: set[str], files: Files) -> dict[str, set[str]]:
    callers: dict[str, set[str]] = {}
    for module in modules:
        paths = [os.path.join(module, name) for name in os.listdir(module)]
        for path in paths:
            if path.endswith(TERRAFORM_SUFFIXES) and os.path.isfile(path):
                for source in _LOCAL_SOURCE.findall(_BLOCK_COMMENT.sub("", files.text(path))):
                    called = os.path.normpath(os.path.join(module, source))
                    callers.setdefault(called, set()).add(module)
    return callers


def _roots(module: str, callers: dict[str, set[str]]) -> set[str]:
    reached, pending = {module}, [module]
    while pending:
        new = callers.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    # Modules that only call each other have no root; the check reports that circle.
    return {folder for folder in reached if folder not in callers} or {module}
