"""Rules: they read clusters and policies, and name no platform or file format."""
