"""What the state of a running cluster does to the verdict."""

from __future__ import annotations

from preflight.model.clusters import Cluster
from preflight.platforms.base import Site
from preflight.platforms.fetched import as_running, is_running, unfinished

from .assess import assess

_ACTIONS = ("create", "update", "resume", "restore", "snapshot", "check", "adopt")
_SETTLED = [f"{action}_complete" for action in _ACTIONS]


def assess_in_state(site: Site) -> Cluster:
    if not is_running(site):
        return assess(site)
    doubt = unfinished("the cluster", site.resource.values.get("status"), _SETTLED)
    return as_running("magnum", site, assess, doubt)
