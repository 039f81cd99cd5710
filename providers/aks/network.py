"""What policies meet on AKS: the managed engine's build, the resolver, ranges and labels."""

from __future__ import annotations

from preflight.model.clusters import Engine
from preflight.model.network import Network, Resolver
from preflight.model.values import Absent, Unknown, flag, known_text, text
from preflight.model.versions import VersionRange
from preflight.platforms.ranges import cidrs
from preflight.readers.tables import beside

from .choice import Choice, is_dual_stack
from .read import Settings

# https://github.com/Azure/AKS/issues/879 and the changelog of 2019-11-18 and 2023-09-10
_PROMISED_LABELS = {
    "kube-system": {"control-plane": "true", "kubernetes.azure.com/managedby": "aks"}
}
# https://learn.microsoft.com/azure/aks/localdns-custom
_LOCAL_DNS = ("169.254.10.10/32", "169.254.10.11/32")
_DEFAULT_POD_CIDR, _DEFAULT_SERVICE_CIDR = "10.244.0.0/16", "10.0.0.0/16"


def managed_engine(name: str, settings: Settings, versions: VersionRange) -> Engine:
    table = beside(__file__, "capabilities.toml")
    if name != "cilium":
        return Engine(name, None, "aks", {"v3-api": False} if name == "calico" else {}, table)
    # AKS ties Cilium to Kubernetes: 1.17 or later from 1.32, at most 1.16 before.
    version = {True: (1, 17), False: (1, 16), None: None}[versions.at_least((1, 32))]
    return Engine(name, version, "aks", _advanced_flags(settings), table)


def _advanced_flags(settings: Settings) -> dict[str, bool | None]:
    security = flag(settings.get("security"))
    if security is None:
        security = flag(settings.get("advanced"))
    kinds = text(settings.get("advanced_policies"))
    if not security:
        return {}
    if isinstance(security, Unknown) or isinstance(kinds, Unknown):
        return {"fqdn": None, "l7": None}
    kinds = (kinds or "fqdn").lower()
    return {"fqdn": kinds != "none", "l7": kinds == "l7"}


def network_of(choice: Choice, settings: Settings, versions: VersionRange) -> Network:
    has_own_range = choice.overlay or choice.plugin == "kubenet"
    return Network(
        resolver=_resolver(choice, settings, versions),
        pod_cidrs=_ranges(settings, "pod_cidr", _DEFAULT_POD_CIDR) if has_own_range else (),
        service_cidrs=_ranges(settings, "service_cidr", _DEFAULT_SERVICE_CIDR),
        ip_families=frozenset({4, 6} if is_dual_stack(settings) else {4}),
        system_labels=_PROMISED_LABELS,
        manages_system_labels=True,
    )


def _ranges(settings: Settings, setting: str, default: str) -> tuple[str, ...]:
    values = settings.get(setting), settings.get(f"{setting}s")
    return (default,) if all(isinstance(v, Absent) for v in values) else cidrs(*values)


def _resolver(choice: Choice, settings: Settings, versions: VersionRange) -> Resolver:
    pools = settings.pools()
    states = {(known_text(pool.get("dns_state")) or "").lower() for pool in pools}
    modes = {(known_text(pool.get("dns_mode")) or "").lower() for pool in pools}
    on_host = choice.engine == "cilium" and versions.at_least((1, 32)) is not False

    def local(confirmed: bool) -> Resolver:
        return Resolver("LocalDNS on each node", False, _LOCAL_DNS, on_host, confirmed)

    if "enabled" in states or ("required" in modes and states != {"disabled"}):
        return local(confirmed=True)
    if states == {"disabled"} or modes == {"disabled"}:
        return Resolver()
    if choice.automatic:
        return local(confirmed=not settings.resource.exists)
    # The default from 1.36, except with managed Cilium or Calico and with the user's own CNI.
    if (
        versions.at_least((1, 36))
        and choice.engine in (None, "azure-npm")
        and choice.plugin != "none"
    ):
        return local(confirmed=False)
    return Resolver()
