"""Whole-process timings, side by side. `make bench` runs them; docs/performance.md holds them."""
