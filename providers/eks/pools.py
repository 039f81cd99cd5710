"""Which of an EKS cluster's nodes the VPC CNI's agent covers."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from preflight.engines.narrowing import Narrowed
from preflight.model.clusters import Install, PodClaim, Pool
from preflight.model.values import (
    Absent,
    Unknown,
    Value,
    elements,
    flag,
    known_entries,
    known_text,
    shown,
    text,
)
from preflight.platforms.base import Site
from preflight.platforms.choices import uncertain_pool
from preflight.readers.embedded import embedded

from .description import Description, FargateProfile, NodeGroup
from .switches import config_map

HYBRID = "the hybrid nodes"

_COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
_NOT_ON_WINDOWS = "the VPC CNI's policy agent does not run on Windows"
_WINDOWS_ADVICE = (
    "No setting of the VPC CNI covers Windows. Move those pods to Linux nodes, set up Calico for "
    "Windows, or guard the group with security groups and waive this finding."
)
_FARGATE_ADVICE = (
    "No setting or engine covers Fargate. Move those pods to EC2 nodes, or give them security "
    "groups for pods and waive this finding."
)


def special_pools(description: Description, site: Site) -> tuple[Pool, ...]:
    pools = [pool for group in description.node_groups if (pool := _windows(group))]
    pools += map(_fargate, description.fargate)
    return (*pools, *_self_managed_windows(description, site), *_hybrid(description.hybrid, site))


def _named(kind: str, name: Value) -> str:
    return f'the {kind} "{shown(name, "")}"' if shown(name, "") else f"a {kind}"


def _windows(group: NodeGroup) -> Pool | None:
    image = text(group.image)
    if not isinstance(image, Unknown) and not (image or "").upper().startswith("WINDOWS"):
        return None
    name = _named("node group" if isinstance(image, Unknown) else "Windows node group", group.name)
    pool = Pool(
        name, "windows", "uncovered", _NOT_ON_WINDOWS, group.image.origin, advice=_WINDOWS_ADVICE
    )
    if own := shown(group.name, ""):
        pool = replace(pool, node_labels={"eks.amazonaws.com/nodegroup": own})
    return uncertain_pool(pool, image if isinstance(image, Unknown) else group.doubt)


def _self_managed_windows(description: Description, site: Site) -> Iterator[Pool]:
    """An image id does not show its OS, but Windows nodes need an address manager switched on."""
    groups = [group for group in description.node_groups if group.self_managed]
    if not groups:
        return
    addon, settings = description.addon, config_map(site)
    switches = [
        embedded(addon.values).get("enableWindowsIpam") if addon else Absent(),
        settings.body.get("data", "enable-windows-ipam") if settings else Absent(),
    ]
    if any(flag(switch) is True for switch in switches):
        origin = groups[0].image.origin
        pool = Pool("the self-managed nodes", "windows", "uncovered", _NOT_ON_WINDOWS, origin)
        yield uncertain_pool(pool, Unknown("Windows support is on, and their images are only ids"))


def _fargate(profile: FargateProfile) -> Pool:
    pool = Pool(
        _named("Fargate profile", profile.name),
        coverage="uncovered",
        reason="no engine runs on Fargate",
        origin=profile.origin,
        serverless=True,
        claims=_claims(profile.selectors),
        advice=_FARGATE_ADVICE,
    )
    return uncertain_pool(pool, profile.doubt)


def _claims(selectors: Value) -> tuple[PodClaim, ...] | None:
    listed = elements(selectors)
    if isinstance(listed, Unknown):
        return None
    claims = []
    for selector in listed:
        namespace, labels = shown(selector.get("namespace"), ""), selector.get("labels")
        wanted = {key: known_text(value) or "" for key, value in known_entries(labels).items()}
        if not namespace or isinstance(labels, Unknown) or "" in wanted.values():
            return None
        claims.append(PodClaim(namespace, wanted))
    return tuple(claims)


def only_on_hybrid_nodes(install: Install) -> bool:
    """AWS has the CNI of hybrid nodes kept off the others, by the label that tells them apart."""
    return isinstance(install.enforces, Narrowed) and install.enforces.label == _COMPUTE_TYPE


def _hybrid(hybrid: Value, site: Site) -> Iterator[Pool]:
    if isinstance(hybrid, Absent):
        return
    running = [i for i in site.installs if i.enforces is True or only_on_hybrid_nodes(i)]
    if any(install.engine.name in ("cilium", "calico") for install in running):
        yield Pool(HYBRID, origin=hybrid.origin)
        return
    reason = "they need Cilium or Calico, which the input does not install"
    if isinstance(hybrid, Unknown):
        reason += f", and {hybrid.reason}"
    advice = "Add their CNI's Helm release to the input, or declare it with --engine."
    yield Pool(HYBRID, "linux", "unknown", reason, hybrid.origin, advice=advice)
