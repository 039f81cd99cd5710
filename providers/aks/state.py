"""What the state of a running cluster does to the verdict."""

from __future__ import annotations

from preflight.model.clusters import Cluster
from preflight.model.values import Absent
from preflight.platforms.base import Site
from preflight.platforms.fetched import as_running, is_running, unfinished

from .assess import assess


def assess_in_state(site: Site) -> Cluster:
    if not is_running(site):
        return assess(site)
    state = site.resource.values.get("properties", "provisioningState")
    if isinstance(state, Absent):
        # `az aks show` leaves out the `properties` level.
        state = site.resource.values.get("provisioningState")
    return as_running("aks", site, assess, unfinished("the cluster", state, ("succeeded",)))
