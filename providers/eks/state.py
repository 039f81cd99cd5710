"""What the state of a running cluster and of its add-on does to the verdict."""

from __future__ import annotations

from preflight.model.clusters import Cluster
from preflight.platforms.base import Site
from preflight.platforms.fetched import as_running, is_running, unfinished

from .assess import assess


def assess_in_state(site: Site) -> Cluster:
    if not is_running(site):
        return assess(site)
    values = site.resource.values
    doubt = unfinished("the cluster", values.get("status"), ("active",)) or unfinished(
        "the vpc-cni add-on", values.get("addon", "status"), ("active",)
    )
    return as_running("eks", site, assess, doubt)
