"""Edits to YAML and JSON text that leave every other byte as it is."""
