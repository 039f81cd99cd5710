variable "resource_type" {
  description = "The cluster's resource type. Give it with config, or give inputs."
  type        = string
  default     = ""
  nullable    = false
}

variable "config" {
  description = "The settings that also feed the cluster, under the provider's own names."
  type        = any
  default     = null
}

variable "related" {
  description = "The cluster's pools and add-ons: a list of { resource_type, config }."
  type        = any
  default     = null
}

variable "inputs" {
  description = "Paths to Terraform source, an API model or a BOSH manifest."
  type        = list(string)
  default     = null
}

variable "vars" {
  description = "Variables of the inputs, by name. A root variable not given here is unknown."
  type        = any
  default     = null
}

variable "ops_files" {
  description = "BOSH ops files, in order."
  type        = list(string)
  default     = null
}

variable "policies" {
  description = "Files and folders of Kubernetes manifests to check against the cluster."
  type        = list(string)
  default     = null
}

variable "tool_versions" {
  description = "Versions by tool name, where the answer depends on the tool."
  type        = map(string)
  default     = null
}

variable "allow_unknown" {
  description = "Pass a cluster whose verdict is unknown."
  type        = bool
  default     = false
}

variable "program" {
  description = "The command that starts preflight."
  type        = list(string)
  default     = ["preflight"]
}
