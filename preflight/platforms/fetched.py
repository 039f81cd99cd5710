"""Resources that a cloud's API gave, and what a running cluster's state does to its verdict."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec.structs import replace

from preflight.model.clusters import Cluster
from preflight.model.resources import Resource
from preflight.model.values import Origin, Unknown, Value, known_text, wrap
from preflight.platforms.base import Site

# No API has a field of this name.
_UNREAD = "(unread)"
_SUFFIX = " API>"


def api_origin(api: str) -> Origin:
    """Angle brackets tell the report formats that this is no file."""
    return Origin(f"<{api}{_SUFFIX}")


def is_fetched(resource: Resource) -> bool:
    return resource.origin.file.endswith(_SUFFIX)


def is_running(site: Site) -> bool:
    """An API's reply describes it, fetched now or saved in a file."""
    return site.stack.kind == "live" or is_fetched(site.resource)


def is_unsettled(site: Site, cluster: Cluster) -> bool:
    """Unread or unfinished, so that no change of its settings can be advised."""
    return is_running(site) and cluster.doubt is not None


def fetched(kind: str, address: str, data: Mapping[str, Any], origin: Origin) -> Resource:
    return Resource(kind, address, wrap(data, origin), origin, exists=True)


def unread(kind: str, address: str, why: Unknown, **names: str) -> Resource:
    """Stands for a cluster, or a list of them, that could not be read. Parts tie to its `names`."""
    return fetched(kind, address, {**names, _UNREAD: why}, why.origin)


def unfinished(subject: str, state: Value, settled: Collection[str]) -> Unknown | None:
    """An API shows the settings that were asked for, also before and unless they took effect."""
    word = known_text(state)
    if word is None or word.lower() in settled:
        return None
    if not (word.replace("_", "").isalpha() and len(word) <= 32):
        word = "that preflight has no facts on"
    reason = f"{subject} is in the state {word}, so its settings may not be in effect"
    return Unknown(reason, state.origin, "Wait for the operation or repair it, and check again")


def as_running(
    platform: str, site: Site, assess: Callable[[Site], Cluster], doubt: Unknown | None
) -> Cluster:
    """The platform's own verdict, except that nothing unread or unfinished passes."""
    resource = site.resource
    if isinstance(why := resource.values.get(_UNREAD), Unknown):
        # Not even a declared engine decides, since the nodes are unknown too.
        return Cluster(resource.address, platform, why.reason, why.origin, doubt=why)
    if resource.action is not None:
        # A fix is being tried. Its commands take their own steps, which are no part of a plan.
        return assess(replace(site, previous=None))
    cluster = assess(site)
    if cluster.refusals and site.stack.kind == "live":
        # Nothing is being applied, so nothing can be refused.
        odd = cluster.refusals[0]
        reason = f"it exists in a configuration that is documented not to work: {odd.message}"
        doubt = doubt or Unknown(reason, odd.origin, "Test a deny-all policy there")
        cluster = replace(cluster, refusals=())
    if doubt is None:
        return cluster
    if cluster.verdict == "enforced":
        # The engine stays, so that policies are still judged against it.
        return replace(cluster, doubt=doubt, reason=doubt.reason, origin=doubt.origin)
    return cluster.with_caveat(f"Also, {doubt.reason}.")
