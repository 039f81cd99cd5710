"""Terraform source below an input folder. It is not read, so its clusters must not pass unseen."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from msgspec import Struct

from preflight.model.errors import InputError
from preflight.model.resources import Gap
from preflight.model.values import Origin
from preflight.model.wording import abridged
from preflight.platforms import registry
from preflight.readers.files import Files
from preflight.readers.hcl.suffixes import TERRAFORM_SUFFIXES

_RESOURCE = re.compile(r'(?m)^[ \t]*+resource[ \t]++"?([\w-]+)')
_SOURCE = re.compile(r'(?m)^[ \t]*+source[ \t]*+=[ \t]*+"([^"\n]*)"')
_SHOWN = 3


class ClustersUnread(InputError):
    """No cluster was found, and source that was not read seems to define one."""


class Below(Struct, frozen=True):
    # Folders that no root module of the input calls.
    unread: tuple[str, ...] = ()
    # Those of them that seem to define a cluster, likely root modules first.
    with_clusters: tuple[str, ...] = ()

    def gaps(self, cluster_found: bool) -> list[Gap]:
        if self.with_clusters:
            folder, what = self.with_clusters[0], self._missed()
        elif self.unread and not cluster_found:
            others = f" and {len(self.unread) - 1} more folders" if len(self.unread) > 1 else ""
            folder = self.unread[0]
            what = f"the Terraform source in {folder}{others} was not read"
        else:
            return []
        message = f"{what}: a folder stands for its own root module only. Name each root module"
        return [Gap(folder, message, Origin(folder))]

    def refuse(self) -> None:
        """For a run that found no cluster."""
        if self.with_clusters:
            cause = f"no cluster was found, and {self._missed()}"
            advice = "Name each root module as an input. To pass without it, add --allow-unknown"
            raise ClustersUnread("", cause, advice)

    def _missed(self) -> str:
        folders = abridged(self.with_clusters, _SHOWN)
        return f"Terraform source that seems to define a cluster was not read ({folders})"


def look_below(folders: Sequence[str], files: Files) -> Below:
    if not folders:
        return Below()
    sources = (name for name in files.names() if name.endswith(TERRAFORM_SUFFIXES))
    read = set(map(os.path.realpath, set(map(os.path.dirname, sources))))
    unread = [folder for folder in folders if os.path.realpath(folder) not in read]
    found = [folder for folder in unread if _defines_cluster(folder)]
    found.sort(key=lambda folder: "modules" in folder.split(os.sep))
    return Below(tuple(unread), tuple(found))


def _defines_cluster(folder: str) -> bool:
    """Told by a glance: a resource's type, or a module that is named after a platform."""
    # These files are no part of the run, so its own Files must not learn of them.
    files = Files()
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if not name.endswith(TERRAFORM_SUFFIXES) or not os.path.isfile(path):
            continue
        try:
            text = files.text(path)
        except InputError:
            continue
        if any(_is_cluster_type(found, text) for found in _RESOURCE.findall(text)):
            return True
        if any(map(_is_cluster_module, _SOURCE.findall(text))):
            return True
    return False


def _is_cluster_type(name: str, text: str) -> bool:
    if name not in registry.cluster_types():
        return False
    # A type that holds any of a cloud's resources names the one that it holds.
    held = (kind for kind in registry.cluster_types() if "/" in kind)
    return "cluster" in name or not name.endswith("_resource") or any(map(text.lower().count, held))


def _is_cluster_module(source: str) -> bool:
    address, _, inner = re.sub(r"\w+://|\?.*", "", source.lower()).partition("//")
    steps = (inner or address).split("/")
    words = [word for p in registry.platforms() for word in (p.name, *p.module_words)]
    if inner and not steps[-1].endswith("cluster") and steps[-1] not in words:
        return False
    names = "|".join(map(re.escape, words))
    named = rf"(.*-)?({names})(-cluster.*)?(\.git)?"
    return any(re.fullmatch(named, step[:200]) for step in (*address.split("/")[-2:], steps[-1]))
