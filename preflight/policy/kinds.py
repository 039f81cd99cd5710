"""The kinds of policy. A kind's identity is its group and its name, never the name alone."""

from __future__ import annotations

from typing import Literal, TypeAlias

from preflight.model.resources import KubeObject

Family: TypeAlias = Literal["kubernetes", "calico", "cilium", "antrea", "admin", "aws", "gke"]

_GROUPS: dict[str, tuple[Family, tuple[str, ...]]] = {
    "networking.k8s.io": ("kubernetes", ("NetworkPolicy",)),
    "extensions": ("kubernetes", ("NetworkPolicy",)),
    "cilium.io": ("cilium", ("CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy")),
    "policy.networking.k8s.io": (
        "admin",
        ("AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy"),
    ),
    "networking.k8s.aws": ("aws", ("ClusterNetworkPolicy", "ApplicationNetworkPolicy")),
    "networking.gke.io": ("gke", ("FQDNNetworkPolicy",)),
}
for _group in ("crd.antrea.io", "security.antrea.tanzu.vmware.com"):
    _GROUPS[_group] = ("antrea", ("NetworkPolicy", "ClusterNetworkPolicy"))
for _group in ("crd.projectcalico.org", "projectcalico.org"):
    _GROUPS[_group] = (
        "calico",
        (
            "NetworkPolicy",
            "GlobalNetworkPolicy",
            "StagedNetworkPolicy",
            "StagedGlobalNetworkPolicy",
            "StagedKubernetesNetworkPolicy",
        ),
    )

FAMILIES: dict[tuple[str, str], Family] = {
    (group, kind): family for group, (family, kinds) in _GROUPS.items() for kind in kinds
}
# `apiVersion: v1` and its like are slips for the built-in kind, which no server accepts.
for _group in ("", "apps", "networking", "network.k8s.io", "networking.k8.io", "policy"):
    FAMILIES[_group, "NetworkPolicy"] = "kubernetes"


def is_policy(obj: KubeObject) -> bool:
    return (obj.group, obj.kind) in FAMILIES


def is_cluster_wide(obj: KubeObject) -> bool:
    return any(word in obj.kind for word in ("Cluster", "Global", "Admin"))


def display_name(obj: KubeObject) -> str:
    """namespace/name, or the name alone where no namespace applies or is written."""
    name = obj.name or (obj.resource.address if obj.resource else "(unnamed)")
    return name if obj.namespace is None or is_cluster_wide(obj) else f"{obj.namespace}/{name}"


def policy_id(obj: KubeObject) -> str:
    return f"{obj.group or 'core'}/{obj.kind}/{display_name(obj)}"
