"""A platform's table of facts, read when a row is first asked for."""

from __future__ import annotations

from typing import Any

from preflight.readers.tables import beside, load_table


class Facts:
    """The facts.toml beside a module."""

    def __init__(self, module_file: str) -> None:
        self.path = beside(module_file, "facts.toml")

    def row(self, table: str, key: str) -> dict[str, Any]:
        """Lists come as tuples, so that a version compares with others."""
        row = load_table(self.path)[table][key]
        return {name: tuple(item) if isinstance(item, list) else item for name, item in row.items()}
