"""Whole jobs, from inputs to a report, for the commands and for Python callers."""
