# `terraform plan` fails as it stands, and passes with `-var network_policy=calico`.

variable "network_policy" {
  type    = string
  default = null
}

# Written once, and read by both the gate and the cluster.
locals {
  cluster = {
    kubernetes_version = "1.35"
    network_profile = {
      network_plugin      = "azure"
      network_plugin_mode = "overlay"
      network_policy      = var.network_policy
    }
  }
}

module "preflight" {
  source = "../../terraform"

  resource_type = "azurerm_kubernetes_cluster"
  config        = local.cluster
  policies      = ["${path.module}/policy.yaml"]
}

resource "azurerm_kubernetes_cluster" "shop" {
  name                = "shop"
  location            = "northeurope"
  resource_group_name = "shop"
  dns_prefix          = "shop"
  kubernetes_version  = local.cluster.kubernetes_version

  default_node_pool {
    name       = "system"
    node_count = 3
    vm_size    = "Standard_D4s_v5"
  }

  identity {
    type = "SystemAssigned"
  }

  network_profile {
    network_plugin      = local.cluster.network_profile.network_plugin
    network_plugin_mode = local.cluster.network_profile.network_plugin_mode
    network_policy      = local.cluster.network_profile.network_policy
  }

  lifecycle {
    precondition {
      condition     = module.preflight.ok
      error_message = module.preflight.message
    }
  }
}
