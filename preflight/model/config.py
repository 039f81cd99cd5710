"""The content of `.preflight.toml`. Its paths are relative to the folder that holds it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.findings import Severity
from preflight.model.patterns import matches, matches_path, split_folder
from preflight.model.values import NOWHERE, Origin


class Waiver(Struct, frozen=True):
    rule: str
    subject: str
    reason: str
    cluster: str | None = None
    # The last day on which it applies.
    expires: date | None = None
    origin: Origin = NOWHERE


class Declaration(Struct, frozen=True):
    """What the input does not show about the clusters whose id fits."""

    id: str
    engine: str | None = None
    kubernetes: str | None = None


class Route(Struct, frozen=True):
    """The Kubernetes objects in these files and folders go to these clusters only."""

    paths: tuple[str, ...]
    clusters: tuple[str, ...]


class Config(Struct, frozen=True):
    file: str = ""
    severities: Mapping[str, Severity] = {}
    tool_versions: Mapping[str, str] = {}
    waivers: tuple[Waiver, ...] = ()
    excluded: tuple[str, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    routes: tuple[Route, ...] = ()
    # Where the ids that have no `FOLDER:` prefix come from; see `rooted`.
    root: str | None = None
    # The files that the other unprefixed ids come from: an API model's, a BOSH manifest's.
    homes: Mapping[str, str] = {}

    def rooted(self, root: str) -> Config:
        """For a run on one root module, plan or manifest, whose ids therefore have no prefix.

        A pattern `envs/prod:NAME` then fits NAME there, and not its namesake in `envs/dev`.
        """
        return replace(self, root=root)

    def names(self, pattern: str, name: str) -> bool:
        """Whether a pattern names a cluster or a subject. With no folder it holds in every one."""
        wanted_folder, wanted = split_folder(pattern)
        folder, bare = split_folder(name)
        if not matches(wanted, bare):
            return False
        home = folder or self.homes.get(bare) or self.root
        return wanted_folder is None or self._is_at(wanted_folder, home)

    def is_about_another_root(self, pattern: str) -> bool:
        folder = split_folder(pattern)[0]
        return folder is not None and self.root is not None and not self._is_at(folder, self.root)

    def excludes(self, path: str) -> bool:
        """Whether a file or folder met inside an input folder is left out."""
        return self._covers(self.excluded, path)

    def declared_engine(self, cluster_id: str) -> str | None:
        """NAME[@VERSION] of an engine that something outside the input installs."""
        return next((d.engine for d in self._declared(cluster_id) if d.engine), None)

    def declared_kubernetes(self, cluster_id: str) -> str | None:
        return next((d.kubernetes for d in self._declared(cluster_id) if d.kubernetes), None)

    def applies(self, policy_file: str, cluster_id: str) -> bool:
        """Whether the Kubernetes objects of a file go to a cluster."""
        routes = [route for route in self.routes if self._covers(route.paths, policy_file)]
        patterns = (pattern for route in routes for pattern in route.clusters)
        return not routes or any(self.names(pattern, cluster_id) for pattern in patterns)

    def _declared(self, cluster_id: str) -> list[Declaration]:
        return [found for found in self.declarations if self.names(found.id, cluster_id)]

    def _covers(self, patterns: tuple[str, ...], path: str) -> bool:
        if not patterns:
            return False
        relative = self._relative(path)
        return any(matches_path(pattern, relative, or_parent=True) for pattern in patterns)

    def _is_at(self, pattern: str, root: str | None) -> bool:
        """A plan or a manifest answers to its own name and to that of its folder."""
        if root is None or root.startswith("<"):
            return False
        places = [root, os.path.dirname(root)] if os.path.isfile(root) else [root]
        return any(matches_path(pattern, self._relative(place)) for place in places)

    def _relative(self, path: str) -> str:
        try:
            relative = os.path.relpath(path or ".", os.path.dirname(self.file) or ".")
        except ValueError:  # On another Windows drive.
            return ".."
        return relative.replace(os.sep, "/")
