# `terraform plan` fails as it stands, and passes with `-var enable_network_policy=true`.

variable "enable_network_policy" {
  type    = bool
  default = false
}

# Written once, and read by both the gate and the resources. Nothing here refers to the cluster.
locals {
  cluster = {
    name    = "shop"
    version = "1.34"
  }
  nodes = {
    ami_type = "AL2023_x86_64_STANDARD"
  }
  cni = {
    addon_name           = "vpc-cni"
    configuration_values = jsonencode({ enableNetworkPolicy = tostring(var.enable_network_policy) })
  }
  subnet_ids = ["subnet-0aaa1111", "subnet-0bbb2222"]
}

module "preflight" {
  source = "../../terraform"

  resource_type = "aws_eks_cluster"
  config        = local.cluster
  related = [
    { resource_type = "aws_eks_node_group", config = local.nodes },
    { resource_type = "aws_eks_addon", config = local.cni },
  ]
}

resource "aws_eks_cluster" "shop" {
  name     = local.cluster.name
  version  = local.cluster.version
  role_arn = "arn:aws:iam::111122223333:role/shop-cluster"

  vpc_config {
    subnet_ids = local.subnet_ids
  }

  lifecycle {
    precondition {
      condition     = module.preflight.ok
      error_message = module.preflight.message
    }
  }
}

resource "aws_eks_node_group" "general" {
  cluster_name  = aws_eks_cluster.shop.name
  node_role_arn = "arn:aws:iam::111122223333:role/shop-node"
  subnet_ids    = local.subnet_ids
  ami_type      = local.nodes.ami_type

  scaling_config {
    desired_size = 2
    min_size     = 2
    max_size     = 4
  }
}

resource "aws_eks_addon" "cni" {
  cluster_name         = aws_eks_cluster.shop.name
  addon_name           = local.cni.addon_name
  configuration_values = local.cni.configuration_values
}
