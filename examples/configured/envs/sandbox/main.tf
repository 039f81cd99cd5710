resource "aws_eks_cluster" "shop" {
  name     = "shop-sandbox"
  version  = "1.34"
  role_arn = "arn:aws:iam::111122223333:role/shop-cluster"

  vpc_config {
    subnet_ids = ["subnet-0aaa1111", "subnet-0bbb2222"]
  }
}
