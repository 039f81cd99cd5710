variable "own" {
  default = false
}

resource "aws_eks_cluster" "c" {
  vpc_config {
    subnet_ids = ["subnet-1", "subnet-2"]
  }

  name     = "c"
  role_arn = "arn:aws:iam::123456789012:role/r"
}

resource "aws_eks_addon" "cni" {
  configuration_values = jsonencode({ enableNetworkPolicy = "true" })
  cluster_name         = var.own ? aws_eks_cluster.c.id : "shared"
  addon_name           = "vpc-cni"
}
