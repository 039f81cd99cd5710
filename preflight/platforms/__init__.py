"""The seam between the core and the platforms: what one implements, and what it may use."""
