resource "azurerm_kubernetes_cluster" "a" {
  default_node_pool {
    node_count = 1
    name       = "system"
    vm_size    = "Standard_D2s_v5"
  }

  identity {
    type = "SystemAssigned"
  }

  network_profile {
    network_plugin = "azure"
    network_policy = "azure"
  }

  name                = "a"
  location            = "westeurope"
  resource_group_name = "rg"
  dns_prefix          = "d"
}

resource "azurerm_kubernetes_cluster" "b" {
  default_node_pool {
    node_count = 1
    name       = "system"
    vm_size    = "Standard_D2s_v5"
  }

  identity {
    type = "SystemAssigned"
  }

  network_profile {
    network_plugin = "azure"
    network_policy = "azure"
  }

  name                = "b"
  location            = "westeurope"
  resource_group_name = "rg"
  dns_prefix          = "d"
}

module "pool" {
  source  = "./pool"
  cluster = azurerm_kubernetes_cluster.b.id
}
