"""`impact` as JSON. Keys may be added to schema 1; none is removed or changes its meaning."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from preflight.impact.model import Cause, Closing, ClusterImpact, Flow, Impact
from preflight.policy.ports import port_names

SCHEMA = 1

_names = lru_cache(maxsize=4096)(port_names)
_encode = json.JSONEncoder().encode


def render(impact: Impact) -> str:
    """One flow a line: there may be a million, and lines suit grep and diff."""
    results = impact.clusters
    lists = {
        "clusters": map(_cluster, results),
        "flows": (_flow(flow, _id(result)) for result in results for flow in result.flows),
        "closing": (_closing(item, _id(result)) for result in results for item in result.closing),
        "notes": impact.notes,
    }
    parts = [f'"schema": {SCHEMA}', *(f'"{key}": {_list(items)}' for key, items in lists.items())]
    return "{\n  " + ",\n  ".join(parts) + "\n}\n"


def _list(items: Iterable[object]) -> str:
    lines = ",\n    ".join(map(_encode, items))
    return f"[\n    {lines}\n  ]" if lines else "[]"


def _id(result: ClusterImpact) -> str | None:
    return result.cluster.id if result.cluster else None


def _cluster(result: ClusterImpact) -> dict[str, Any]:
    cluster = result.cluster
    return {
        "id": _id(result),
        "verdict": cluster.verdict if cluster else None,
        "engine": cluster.engine.name if cluster and cluster.engine else None,
        "workloads": result.workloads,
        "change": result.change or None,
    }


def _flow(flow: Flow, cluster: str | None) -> dict[str, Any]:
    data: dict[str, Any] = {
        "cluster": cluster,
        "from": flow.source,
        "to": flow.destination,
        "intended": _names(flow.intended),
        "actual": _names(flow.actual),
        "uncertain": flow.uncertain,
    }
    if flow.opened or flow.closed:
        data["opened"], data["closed"] = _names(flow.opened), _names(flow.closed)
        data["causes"] = [
            *({**_cause(cause), "effect": "opens"} for cause in flow.why_opened),
            *({**_cause(cause), "effect": "closes"} for cause in flow.why_closed),
        ]
    if flow.role:
        data["role"] = flow.role
    if flow.excepts:
        data["except"] = flow.excepts
    if flow.steps:
        data["steps"] = [*map(_cause, flow.steps)]
    return data


def _cause(cause: Cause) -> dict[str, Any]:
    location = {"file": cause.origin.file, "line": cause.origin.line} if cause.policy else None
    return {"message": cause.text, "policy": cause.policy or None, "location": location}


def _closing(item: Closing, cluster: str | None) -> dict[str, Any]:
    ends = {"cluster": cluster, "from": item.source, "to": item.destination}
    return {**ends, "ports": _names(item.ports), "role": item.role, "except": item.excepts}
