"""The resource types in which an AKS cluster arrives."""

from __future__ import annotations

from preflight.model.resources import Resource
from preflight.model.values import Known, Unknown, text

CLUSTER = "azurerm_kubernetes_cluster"
AUTOMATIC = "azurerm_kubernetes_automatic_cluster"
POOL = "azurerm_kubernetes_cluster_node_pool"
AZAPI = "azapi_resource"
AZAPI_UPDATE = "azapi_update_resource"
ARM_CLUSTER = "microsoft.containerservice/managedclusters"
ARM_POOL = f"{ARM_CLUSTER}/agentpools"
TIES = {
    POOL: "kubernetes_cluster_id",
    AZAPI: "parent_id",
    AZAPI_UPDATE: "resource_id",
    ARM_POOL: "parent",
}


def azapi_type(resource: Resource) -> str:
    """The ARM type that an azapi resource stands for, without its API version."""
    written = text(resource.values.get("type"))
    if not isinstance(written, Unknown):
        return (written or "").partition("@")[0].lower()
    # An API version from an unset variable hides the type, but the body still shows it.
    properties = resource.values.get("body", "properties")
    if isinstance(properties.get("agentPoolProfiles"), Known):
        return ARM_CLUSTER
    return ARM_POOL if isinstance(properties.get("osType"), Known) else ""


def cluster_id(subscription: str, group: str, name: str) -> str:
    return (
        f"/subscriptions/{subscription}/resourceGroups/{group}"
        f"/providers/Microsoft.ContainerService/managedClusters/{name}"
    )


def id_parts(arm_id: str) -> list[str]:
    """The subscription, the resource group and the name; nothing if it is no cluster's id."""
    parts = arm_id.split("/")
    is_cluster = len(parts) == 9 and "/".join(parts[6:8]).lower() == ARM_CLUSTER
    return [parts[2], parts[4], parts[8]] if is_cluster else []
