variable "cluster" {
}

locals {
  id = var.cluster
}

resource "azurerm_kubernetes_cluster_node_pool" "win" {
  name                  = "win"
  vm_size               = "Standard_D2s_v5"
  os_type               = "Windows"
  kubernetes_cluster_id = local.id
}
