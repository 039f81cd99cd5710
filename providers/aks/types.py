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
