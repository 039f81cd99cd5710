"""One folder a platform. The core finds them by scanning this package."""
