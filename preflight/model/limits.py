"""Bounds on input, well above real use. Past one, the run stops and names the file."""

PLAN_BYTES = 512 * 2**20
FILE_BYTES = 64 * 2**20
NESTING = 100
NODES_PER_FILE = 3_000_000
ALIAS_NODES = 500_000
MODULE_DEPTH = 32
INSTANCES = 10_000
