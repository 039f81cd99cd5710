"""Edits to YAML and JSON text that leave every other byte as it is."""

from preflight.fix.documents.editor import edits
from preflight.fix.documents.splice import NotEditableError, set_values

__all__ = ["NotEditableError", "edits", "set_values"]
