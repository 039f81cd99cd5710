"""The content of `.preflight.toml`."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date

from msgspec import Struct

from preflight.model.findings import Severity


class Config(Struct, frozen=True):
    file: str = ""
    severities: Mapping[str, Severity] = {}
    tool_versions: Mapping[str, str] = {}
    waivers: tuple[date, ...] = ()

    def excludes(self, path: str) -> bool:
        """Whether a file or folder met inside an input folder is left out."""
        return False

    def declared_engine(self, cluster_id: str) -> str | None:
        """NAME[@VERSION] of an engine that something outside the input installs."""
        return None

    def declared_kubernetes(self, cluster_id: str) -> str | None:
        return None

    def applies(self, policy_file: str, cluster_id: str) -> bool:
        """Whether the Kubernetes objects of a file go to a cluster."""
        return True
