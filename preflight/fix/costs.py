"""A candidate's cost for one cluster, given what a plan says about it."""

from __future__ import annotations

from msgspec.structs import replace

from preflight.model.changes import Candidate, Change, SetValue
from preflight.model.resources import Resource
from preflight.model.values import plain
from preflight.platforms.base import Site
from preflight.survey.assess import Assessed

_REPLACED_ANYWAY = "The plan replaces this cluster whether or not the fix is made."
_TAKES_BACK = "It only takes back what the plan would change; the cluster has these settings now."


def priced(candidate: Candidate, subject: Assessed) -> Candidate:
    """A platform states the cost for a cluster that runs as it is defined."""
    site = subject.site
    if site.resource.exists is False:
        return replace(candidate, cost="none")
    takes_back = all(_restores(change, site.previous) for change in candidate.changes)
    if site.resource.action == "replace" and not (takes_back and _ends_replacing(candidate, site)):
        return replace(candidate, cost="cluster-replaced", steps=(), cautions=(_REPLACED_ANYWAY,))
    if takes_back:
        return replace(candidate, cost="in-place", steps=(), rollback="", cautions=(_TAKES_BACK,))
    return candidate


def _restores(change: Change, previous: Site | None) -> bool:
    if previous is None or not isinstance(change, SetValue) or change.inner:
        return False
    target = change.target
    return isinstance(target, Resource) and any(
        old.address == target.address and plain(old.values.get(*change.path)) == change.value
        for old in previous.stack.of_type(target.type)
    )


def _ends_replacing(candidate: Candidate, site: Site) -> bool:
    """Whether every setting that makes the plan replace the cluster is one that is restored."""
    restored = {change.path for change in candidate.changes if isinstance(change, SetValue)}
    causes = site.resource.replace_paths
    return bool(causes) and restored.issuperset(causes)
