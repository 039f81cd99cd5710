"""Fixes: candidates become edits, and are kept only if judging again proves them."""
