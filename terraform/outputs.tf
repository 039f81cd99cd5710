locals {
  result = data.external.preflight.result
}

output "ok" {
  description = "True only when a cluster was found and no finding is an error."
  value       = local.result.ok == "true"
}

output "message" {
  description = "The summary and the remediation, for a precondition's error_message."
  value       = trimspace("${local.result.summary}\n\n${local.result.remediation}")
}

output "verdict" {
  description = "The worst verdict: none, unknown, partial or enforced."
  value       = local.result.verdict
}

output "engine" {
  description = "The policy engine of the cluster with the worst verdict, or an empty string."
  value       = local.result.engine
}

output "summary" {
  description = "The verdicts, errors and warnings, one a line."
  value       = local.result.summary
}

output "remediation" {
  description = "What to change, or an empty string."
  value       = local.result.remediation
}

output "report" {
  description = "The report, as --format json gives it, decoded."
  value       = jsondecode(local.result.report)
}
