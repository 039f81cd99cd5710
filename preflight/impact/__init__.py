"""Which connections policies intend to close, and which a cluster really closes."""
