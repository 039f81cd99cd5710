"""The table of edits. The integration tests pass each result to `terraform fmt`."""

from support.hcl_edits import POLICY, Case

SWITCH = [(("values",), "true", ("on",))]
DOWNLOADED = ".terraform/modules/m/main.tf"
POLICY_MODULE = """
         variable "policy" {
           default = null
         }
         resource "x_cluster" "c" {
           profile {
             policy = var.policy
           }
         }
"""
ADDONS_MODULE = """
         variable "addons" {
           default = { dns = {} }
         }
         resource "x_cluster" "c" {
           name = "shop"
         }
         resource "aws_eks_addon" "this" {
           for_each             = { for k, v in var.addons : k => v }
           addon_name           = try(each.value.name, each.key)
           configuration_values = try(each.value.values, null)
         }
"""
NAMED_MODULE = """
         resource "x_cluster" "c" {
           name = "shop"
         }
         output "arn" {
           value = x_cluster.c.arn
         }
         output "cluster_name" {
           value = try(x_cluster.c.name, "")
         }
"""
NEW_ADDON = """\
        +  addon_name   = "vpc-cni"
        +
        +  resolve_conflicts = "OVERWRITE"
        +
        +  configuration_values = jsonencode({
        +    enableNetworkPolicy = "true"
        +  })
        +}
"""

# fmt: off
CASES = {
    "a literal, with comments lined up": Case({"main.tf": """
         resource "x_cluster" "c" {
           profile {
        -    plugin = "azure" # why
        -    policy = null    # none yet
        +    plugin = "azure"  # why
        +    policy = "calico" # none yet
           }
         }
    """}),
    "a new attribute realigns its neighbours only": Case({"main.tf": """
         resource "x_cluster" "c" {
           profile {
             a = 1

        -    b = <<E
        +    b      = <<E
         x = 1
         E
        +    policy = "calico"

             inner {}
           }
         }
    """}),
    "a file that was not lined up is left so": Case({"main.tf": """
         resource "x_cluster" "c" {
             profile {
                 a = 1
                 bbb = 2
        +        policy = "calico"
             }
         }
    """}),
    "several settings share new blocks": Case({"main.tf": """
         resource "x_cluster" "c" {
           name = "a"
        +
        +  profile {
        +    policy = "calico"
        +    on     = true
        +
        +    inner {
        +      text = "$${x}"
        +    }
        +  }
         }
    """}, [(POLICY, "calico"), (("profile", 0, "on"), True),
           (("profile", 0, "inner", 0, "text"), "${x}")]),
    "a block on one line": Case({"main.tf": """
         resource "x_cluster" "c" {
        -  profile { a = 1 }
        +  profile {
        +    a      = 1
        +    policy = "calico"
        +  }
         }
    """}),
    "removing an attribute and a block": Case({"main.tf": """
         resource "x_cluster" "c" {
        -  a        = 1
        -  long_one = 2
        +  a = 1
        -
        -  profile {
        -    a = 1
        -  }
         }
    """}, [(("long_one",), None), (("profile", 0), None)]),
    "a local": Case({"main.tf": """
         locals {
        -  net = { plugin = "azure" }
        +  net = { plugin = "azure", policy = "calico" }
         }
         resource "x_cluster" "c" {
           profile {
             policy = lookup(local.net, "policy", null)
           }
         }
    """}),
    "a default": Case({"main.tf": POLICY_MODULE.replace(
        "           default = null", '        -  default = null\n        +  default = "calico"')}),
    "the named variables file, not the default": Case({"main.tf": POLICY_MODULE, "p.tfvars": """
        -a = 1
        +a      = 1
        +policy = "calico"
    """}, options={"terraform_vars": (("var-file", "p.tfvars"),)}),
    "a flag cannot be edited": Case({"main.tf": POLICY_MODULE.replace(
        "             policy = var.policy",
        '        -    policy = var.policy\n        +    policy = "calico"')},
        options={"terraform_vars": (("var", "policy=x"),)}),
    "a variable that something else reads": Case({"main.tf": """
         variable "kind" {
           default = "none"
         }
         resource "x_cluster" "c" {
           name = "a-${var.kind}"
           profile {
        -    policy = var.kind
        +    policy = "calico"
           }
         }
    """}),
    "an environment's name is not changed to turn a condition": Case({"main.tf": """
         variable "env" {
           default = "dev"
         }
         resource "x_cluster" "c" {
           profile {
        -    policy = var.env == "prod" ? "calico" : null
        +    policy = "calico"
           }
         }
    """}),
    "a new input of a downloaded module": Case({DOWNLOADED: POLICY_MODULE, "main.tf": """
         module "m" {
           source = "a/b/c"
        +  policy = "calico"
         }
    """}),
    "the for_each entry in tfvars": Case({"m/main.tf": POLICY_MODULE, "main.tf": """
         variable "envs" {
           type = map(object({ size = number, policy = optional(string) }))
         }
         module "m" {
           source   = "./m"
           for_each = { for k, v in var.envs : upper(k) => v }
           policy   = each.value.policy
         }
    """, "terraform.tfvars": """
         envs = {
           a = { size = 1 }
           b = {
        -    size = 2,
        +    size   = 2,
        +    policy = "calico",
           }
         }
    """}, target='["B"]'),
    "a switch that feeds several settings": Case({DOWNLOADED: """
         variable "on" {
           default = false
         }
         locals {
           profile = var.on ? [{ policy = "calico" }] : [{ policy = null }]
         }
         resource "x_cluster" "c" {
           off = !var.on
           dynamic "profile" {
             for_each = local.profile
             content {
               policy = profile.value.policy
             }
           }
         }
    """, "main.tf": """
         module "m" {
           source = "a/b/c"
        -  on     = false
        +  on     = true
         }
    """}, [(POLICY, "calico"), (("off",), False)]),
    "an empty dynamic block gets its item": Case({"main.tf": """
         variable "net" {}
         resource "x_cluster" "c" {
           dynamic "profile" {
             for_each = var.net == null ? [] : [var.net]
             content {
               policy = profile.value.engine
             }
           }
         }
    """, "terraform.tfvars": """
        -net = null
        +net = {
        +  engine = "calico"
        +}
    """}),
    "one of several instances": Case({"main.tf": """
         resource "x_cluster" "c" {
           for_each = toset(["a", "b"])
        +
        +  dynamic "profile" {
        +    for_each = each.key == "b" ? [1] : []
        +
        +    content {
        +      policy = "calico"
        +    }
        +  }
         }
    """}, target='["b"]', choice=1),
    "one caller of a shared module": Case({"m/main.tf": """
         resource "x_cluster" "c" {
           profile {
        -    policy = null
        +    policy = var.enforce_network_policy ? "calico" : null
           }
         }
        +
        +variable "enforce_network_policy" {
        +  description = "Whether the cluster enforces NetworkPolicy"
        +  type        = bool
        +  default     = false
        +}
    """, "main.tf": """
         module "a" {
           source = "./m"
         }
         module "b" {
        -  source = "./m"
        +  source                 = "./m"
        +  enforce_network_policy = true
         }
    """}, target="module.b", choice=1),
    "a key in jsonencode": Case({"main.tf": """
         resource "x_addon" "n" {
           values = jsonencode({
        -    env = { on = "true" } # misplaced
             a = {
               b = 1
             }
        +    on = "true"
           })
         }
    """}, [(("values",), None, ("env",)), *SWITCH]),
    "new encoded values": Case({"main.tf": """
         resource "x_addon" "n" {
           cluster = "a"
        +  values = jsonencode({
        +    on = "true"
        +  })
         }
    """}, SWITCH),
    "a YAML heredoc with an interpolation": Case({"main.tf": """
         resource "x_addon" "n" {
           values = <<-E
             a: ${upper("b")} # kept
        +    "on": "true"
           E
         }
    """}, SWITCH),
    "JSON in a string": Case({"main.tf": r"""
         resource "x_addon" "n" {
        -  values = "{\"on\": \"false\"}"
        +  values = "{\"on\": \"true\"}"
         }
    """}, SWITCH),
    "a file that is read": Case({"main.tf": """
         resource "x_addon" "n" {
           values = file("${path.module}/v.json")
         }
    """, "v.json": """
        -{"on": false}
        +{"on": "true"}
    """}, SWITCH),
    "secret text is wrapped, not rewritten": Case({"main.tf": """
         variable "v" {
           default   = "{\\"key\\": 1}"
           sensitive = true
         }
         resource "x_addon" "n" {
        -  values = var.v
        +  values = jsonencode(merge(jsondecode(var.v), { on = "true" }))
         }
    """}, SWITCH),
    "JSON syntax": Case({"main.tf.json": """
        -{"resource": {"x_cluster": {"c": {"profile": [{"a": 1}]}}}}
        +{"resource": {"x_cluster": {"c": {"profile": [{"a": 1, "policy": "calico"}]}}}}
    """}),
    "JSON variables": Case({"main.tf": POLICY_MODULE, "terraform.tfvars.json": """
        -{"policy": null}
        +{"policy": "calico"}
    """}),
    "a resource for one instance": Case({"main.tf": """
         resource "x_cluster" "c" {
           for_each = toset(["a", "b"])
         }
        +
        +resource "aws_eks_addon" "cni_2" {
        +  count = contains(keys(x_cluster.c), "b") ? 1 : 0
        +
        +  cluster_name = x_cluster.c["b"].name
""" + NEW_ADDON + """\

         resource "aws_eks_addon" "cni" {}
    """}, [], target='["b"]'),
    "a resource by the module's input, keeping its default": Case({
        DOWNLOADED: ADDONS_MODULE, "main.tf": """
         module "m" {
           source = "a/b/c"
        +  addons = {
        +    dns = {}
        +    vpc-cni = {
        +      values = jsonencode({
        +        on = "true"
        +      })
        +    }
        +  }
         }
    """}, []),
    "a resource through the module's output": Case({DOWNLOADED: NAMED_MODULE, "main.tf": """
         module "m" {
           source = "a/b/c"
         }
        +
        +resource "aws_eks_addon" "cni" {
        +  cluster_name = module.m.cluster_name
""" + NEW_ADDON}, []),
}
# fmt: on
