"""Short ways to write clusters as Terraform source that the real providers accept."""

import preflight
from preflight.model.options import Options
from support.cli import check, write

ROLE = "arn:aws:iam::123456789012:role/r"
POLICY_ON = 'jsonencode({ enableNetworkPolicy = "true" })'
POLICY_OFF = 'jsonencode({ enableNetworkPolicy = "false" })'


def block(header, *lines, **attributes):
    """Lines stand as given; keyword values are HCL expressions."""
    body = [*lines, *(f"{name} = {value}" for name, value in attributes.items())]
    return "\n".join([f"{header} {{", *filter(None, body), "}\n"])


def resource(kind, label, *lines, **attributes):
    return block(f'resource "{kind}" "{label}"', *lines, **attributes)


def quoted(**words):
    return {name: f'"{word}"' for name, word in words.items() if word is not None}


def profile(plugin="azure", policy=None, dataplane=None, mode=None, *lines):
    words = quoted(
        network_plugin=plugin,
        network_policy=policy,
        network_data_plane=dataplane,
        network_plugin_mode=mode,
    )
    return block("network_profile", *lines, **words)


def aks(*lines, label="c", pool="node_count = 1", **attributes):
    names = quoted(name=label, location="westeurope", resource_group_name="rg", dns_prefix="d")
    nodes = block("default_node_pool", pool, **quoted(name="system", vm_size="Standard_D2s_v5"))
    identity = block("identity", type='"SystemAssigned"')
    return resource(
        "azurerm_kubernetes_cluster", label, nodes, identity, *lines, **{**names, **attributes}
    )


def aks_pool(cluster="azurerm_kubernetes_cluster.c.id", label="win", **attributes):
    defaults = quoted(name=label, vm_size="Standard_D2s_v5", os_type="Windows")
    attributes = {**defaults, "kubernetes_cluster_id": cluster, **attributes}
    return resource("azurerm_kubernetes_cluster_node_pool", label, **attributes)


def eks(*lines, label="c", **attributes):
    subnets = block("vpc_config", subnet_ids='["subnet-1", "subnet-2"]')
    attributes = {**quoted(name=label, role_arn=ROLE), **attributes}
    return resource("aws_eks_cluster", label, subnets, *lines, **attributes)


def addon(values=POLICY_ON, cluster="aws_eks_cluster.c.id", label="cni", **attributes):
    attributes = {"cluster_name": cluster, "addon_name": '"vpc-cni"', **attributes}
    written = f"configuration_values = {values}" if values else ""
    return resource("aws_eks_addon", label, written, **attributes)


def node_group(cluster="aws_eks_cluster.c.id", label="nodes", **attributes):
    size = block("scaling_config", desired_size=1, min_size=1, max_size=1)
    names = quoted(node_group_name=label, node_role_arn=ROLE)
    attributes = {**names, "cluster_name": cluster, "subnet_ids": '["subnet-1"]', **attributes}
    return resource("aws_eks_node_group", label, size, **attributes)


def fargate(cluster="aws_eks_cluster.c.id", label="jobs", **attributes):
    names = quoted(fargate_profile_name=label, pod_execution_role_arn=ROLE)
    selector = block("selector", namespace='"jobs"')
    return resource(
        "aws_eks_fargate_profile", label, selector, cluster_name=cluster, **names, **attributes
    )


def gke(*lines, label="c", **attributes):
    attributes = {**quoted(name=label, location="europe-west1"), **attributes}
    return resource("google_container_cluster", label, *lines, **attributes)


def gke_pool(cluster="google_container_cluster.c.id", label="pool", **config):
    nodes = block("node_config", **config)
    return resource("google_container_node_pool", label, nodes, name=f'"{label}"', cluster=cluster)


def gke_calico(enabled="true", provider='"CALICO"', disabled="false"):
    """None leaves a setting out."""
    policy = block("network_policy", provider and f"provider = {provider}", enabled=enabled)
    config = block("addons_config", block("network_policy_config", disabled=disabled))
    return (policy if enabled else "") + (config if disabled else "")


def template(driver, label="t", **attributes):
    words = quoted(name=label, coe="kubernetes", image="ubuntu", network_driver=driver)
    return resource("openstack_containerinfra_clustertemplate_v1", label, **{**words, **attributes})


def magnum(template="openstack_containerinfra_clustertemplate_v1.t.id", label="c", **attributes):
    attributes = {"name": f'"{label}"', "cluster_template_id": template, **attributes}
    return resource("openstack_containerinfra_cluster_v1", label, **attributes)


def release(chart, *lines, label="cni", **attributes):
    return resource("helm_release", label, *lines, **quoted(name=label, chart=chart), **attributes)


def variable(name, default=None):
    return block(f'variable "{name}"', default and f"default = {default}")


def check_source(folder, *parts, args=(), files=None):
    write(folder, {"main.tf": "\n".join(parts), **(files or {})})
    return check(".", *args, cwd=folder)


def source_cluster(folder, *parts, **options):
    """The only cluster as the library gives it, with the facts that policies meet there."""
    write(folder, {"main.tf": "\n".join(parts)})
    (cluster,) = preflight.check([str(folder)], Options(**options)).clusters
    return cluster


def outcome(run):
    """The only cluster's verdict and engine, then the rules that fired."""
    (cluster,) = run.report["clusters"]
    return " ".join(filter(None, (cluster["verdict"], cluster["engine"], *sorted(run.rules))))
