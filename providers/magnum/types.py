"""Magnum's resource types, whose attributes have the API's own names, and its drivers."""

CLUSTER = "openstack_containerinfra_cluster_v1"
TEMPLATE = "openstack_containerinfra_clustertemplate_v1"

HEAT = "heat"
CLUSTER_API = "magnum-cluster-api"
CAPI_HELM = "magnum-capi-helm"
