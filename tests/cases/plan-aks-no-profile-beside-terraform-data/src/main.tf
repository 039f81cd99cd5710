resource "terraform_data" "prefix" {
  input = "x"
}

resource "azurerm_kubernetes_cluster" "c" {
  default_node_pool {
    node_count = 1
    name       = "system"
    vm_size    = "Standard_D2s_v5"
  }

  identity {
    type = "SystemAssigned"
  }

  name                = "c"
  location            = "westeurope"
  resource_group_name = "rg"
  dns_prefix          = terraform_data.prefix.output
}
