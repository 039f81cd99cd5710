"""Ends of support, from a platform's table of facts."""

from __future__ import annotations

from preflight.model.clusters import Retirement
from preflight.model.values import NOWHERE, Origin
from preflight.readers.tables import load_table


def retirement(table_path: str, key: str, origin: Origin = NOWHERE) -> Retirement:
    row = load_table(table_path)["retirements"][key]
    return Retirement(
        row["subject"], row["of_engine"], row.get("ends"), row["advice"], row["source"], origin
    )
