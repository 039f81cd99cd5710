"""Templates that stand where manifests should. They are reported, never guessed at."""

from __future__ import annotations

import re
import shlex

from preflight.model.resources import Gap, KubeObject
from preflight.model.values import Known, Origin, Value, known_elements, known_entries

_MARKER = re.compile(r"\{\{|\{%|<%|\$\{|%\{|\(\([\w./-]+\)\)")
_COMMENT = re.compile(r"(?m)^\s*#.*")
_HELM = re.compile(r"\{\{-?\s*(?:[.$]|/\*|(?:if|end|range|with|include|template|define|toYaml)\b)")


def has_markers(text: str) -> bool:
    return bool(_MARKER.search(text)) and bool(_MARKER.search(_COMMENT.sub("", text)))


def is_unrendered(obj: KubeObject) -> bool:
    """Looks only where it would change a result: scripts and dashboards hold braces too."""
    spec = obj.body.get("spec")
    parts = [obj.body.get("metadata", key) for key in ("name", "namespace", "labels")]
    if obj.kind.endswith("NetworkPolicy"):
        parts += [spec, obj.body.get("specs")]
    elif known_elements(spec.get("template", "spec", "containers")):
        parts.append(spec.get("template", "metadata", "labels"))
    return any(map(_holds_marker, parts))


def _holds_marker(value: Value) -> bool:
    if isinstance(value, Known) and isinstance(value.data, str):
        return bool(_MARKER.search(value.data))
    inside = [*known_elements(value), *known_entries(value).values()]
    return any(map(_MARKER.search, known_entries(value))) or any(map(_holds_marker, inside))


def tool_of(text: str) -> str | None:
    return "krane" if "<%" in text else "helm" if _HELM.search(text) else None


def template_gap(name: str, text: str) -> Gap:
    render = {
        "krane": f"krane render -f {shlex.quote(name)}",
        "helm": "helm template CHART",
        None: "RENDER-COMMAND",
    }[tool_of(text)]
    marker = _MARKER.search(text)
    line = text.count("\n", 0, marker.start()) + 1 if marker else None
    return Gap(name, _message(f"{name} is an unrendered template", render), Origin(name, line))


def chart_gap(chart: str) -> Gap:
    what = f"the Helm chart {chart} has policies in its templates"
    return Gap(chart, _message(what, f"helm template {shlex.quote(chart)}"), Origin(chart))


def _message(what: str, render: str) -> str:
    return f"{what}, which was not read. Render it first: `{render} | preflight check INPUT -`"
