provider "azurerm" {

  features {}
  subscription_id                 = "00000000-0000-0000-0000-000000000001"
  tenant_id                       = "00000000-0000-0000-0000-000000000002"
  client_id                       = "00000000-0000-0000-0000-000000000003"
  client_secret                   = "mock"
  use_cli                         = false
  use_msi                         = false
  metadata_host                   = "127.0.0.1:33705"
  resource_provider_registrations = "none"

}
