"""Syntax: files become values, resources and Kubernetes objects."""
