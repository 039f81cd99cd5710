"""Coverage-guided fuzzing of our own parsers. `python -m fuzz --help` says how to run it."""
