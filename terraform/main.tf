terraform {
  required_version = ">= 1.2"

  required_providers {
    external = {
      source  = "hashicorp/external"
      version = ">= 2.2"
    }
  }
}

data "external" "preflight" {
  program = concat(var.program, ["external"])

  # The protocol carries only strings. preflight takes the text "null" as not given.
  query = {
    resource_type = var.resource_type
    config        = jsonencode(var.config)
    related       = jsonencode(var.related)
    inputs        = jsonencode(var.inputs)
    vars          = jsonencode(var.vars)
    ops_files     = jsonencode(var.ops_files)
    policies      = jsonencode(var.policies)
    tool_versions = jsonencode(var.tool_versions)
    allow_unknown = jsonencode(var.allow_unknown)
  }
}
