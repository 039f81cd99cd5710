provider "aws" {

  region                      = "eu-west-1"
  access_key                  = "mock"
  secret_key                  = "mock"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = "true"
  endpoints {
    eks = "https://127.0.0.1:33705"
    iam = "https://127.0.0.1:33705"
    sts = "https://127.0.0.1:33705"
  }
}
