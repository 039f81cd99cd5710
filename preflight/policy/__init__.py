"""What policies mean, on no cluster in particular."""
