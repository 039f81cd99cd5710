"""Jinja2 templates of the new text that fixes write."""
