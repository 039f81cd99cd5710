"""Edits to Terraform source. The way in is `editor.edits`."""
