"""Where each setting is in `google_container_cluster`."""

from __future__ import annotations

from msgspec import Struct

from preflight.model.values import Absent, Path, Unknown, Value, elements, flag
from preflight.platforms.base import Site
from preflight.platforms.choices import SWITCH, switch_word, word
from preflight.platforms.facts import Facts

FACTS = Facts(__file__)

PATHS: dict[str, Path] = {
    "autopilot": ("enable_autopilot",),
    "datapath": ("datapath_provider",),
    "optimization": ("dataplane_optimization_mode",),
    "policy_block": ("network_policy", 0),
    "calico": ("network_policy", 0, "enabled"),
    "provider": ("network_policy", 0, "provider"),
    "addon_block": ("addons_config", 0, "network_policy_config", 0),
    "addon_disabled": ("addons_config", 0, "network_policy_config", 0, "disabled"),
    "dns": ("dns_config", 0, "cluster_dns"),
    "dns_cache": ("addons_config", 0, "dns_cache_config", 0, "enabled"),
    "identity": ("workload_identity_config", 0, "workload_pool"),
    "clusterwide": ("enable_cilium_clusterwide_network_policy",),
    "fqdn": ("enable_fqdn_network_policy",),
    "floor": ("min_master_version",),
    "running_version": ("master_version",),
    "pod_cidr": ("ip_allocation_policy", 0, "cluster_ipv4_cidr_block"),
    "old_pod_cidr": ("cluster_ipv4_cidr",),
    "service_cidr": ("ip_allocation_policy", 0, "services_ipv4_cidr_block"),
    "stack_type": ("ip_allocation_policy", 0, "stack_type"),
}

DATAPLANE_V2 = "ADVANCED_DATAPATH"
SCALE_OPTIMIZED = "SCALE_OPTIMIZED"

ALLOWED: dict[str, tuple[str | None, ...]] = {
    "datapath": (None, DATAPLANE_V2, "LEGACY_DATAPATH", "DATAPATH_PROVIDER_UNSPECIFIED"),
    "calico": SWITCH,
    "autopilot": SWITCH,
    "addon": (None, *SWITCH),
    "optimization": (None, SCALE_OPTIMIZED, "DISABLED", "SCALABILITY_MODE_UNSPECIFIED"),
}


class NodePool(Struct, frozen=True):
    name: Value
    config: Value
    doubt: Unknown | None = None


def setting(site: Site, name: str) -> Value:
    return site.resource.values.get(*PATHS[name])


def words_of(site: Site) -> dict[str, str | Unknown | None]:
    disabled = flag(setting(site, "addon_disabled"))
    return {
        "datapath": word(setting(site, "datapath"), ALLOWED["datapath"], fold=True),
        "calico": switch_word(flag(setting(site, "calico"))),
        "autopilot": switch_word(flag(setting(site, "autopilot"))),
        "addon": switch_word(not disabled) if isinstance(disabled, bool) else disabled,
        "optimization": word(setting(site, "optimization"), ALLOWED["optimization"]),
    }


def node_pools(site: Site) -> list[NodePool]:
    values = site.resource.values
    pools = [
        NodePool(r.values.get("name"), r.values.get("node_config", 0), r.doubt)
        for r in site.related
    ]
    if flag(values.get("remove_default_node_pool")) is not True:
        pools.append(NodePool(Absent(), values.get("node_config", 0)))
    inline = elements(values.get("node_pool"))
    if isinstance(inline, Unknown):
        return [*pools, NodePool(inline, inline)]
    return [*pools, *(NodePool(pool.get("name"), pool.get("node_config", 0)) for pool in inline)]
