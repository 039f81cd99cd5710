"""The product's own name and version."""

DISTRIBUTION = "cluster-preflight"
VERSION = "0.1.0"
