"""Recognising an engine in a Helm release."""

from __future__ import annotations

from msgspec.structs import replace

from preflight.engines.catalog import Switch, engine_facts, judge
from preflight.model.clusters import Engine, Install
from preflight.model.resources import Resource
from preflight.model.values import Absent, Unknown, Value
from preflight.model.versions import parse_version
from preflight.readers.helm import ChartValues, chart_of

UNKNOWN_ENGINE = "unknown"


def install_in(release: Resource) -> Install | None:
    by = f"the Helm release {release.address}"
    chart = chart_of(release)
    if isinstance(chart, Unknown):
        return Install(Engine(UNKNOWN_ENGINE), by, chart, release.origin, address=release.address)
    name = next((name for name, facts in engine_facts().items() if chart[0] in facts.charts), None)
    if name is None:
        return None
    values = ChartValues(release)

    def lookup(switch: Switch) -> tuple[str, Value]:
        if switch.config:
            extra = values.get("extraConfig", switch.config)
            if not isinstance(extra, Absent):
                return f"extraConfig.{switch.config}", extra
        return switch.chart, values.get(*switch.chart.split(".")) if switch.chart else Absent()

    install = judge(name, parse_version(chart[1]), lookup, by, release.origin)
    flags = {**dict.fromkeys(engine_facts()[name].chart_flags, True), **install.engine.flags}
    install = replace(install, engine=replace(install.engine, flags=flags), address=release.address)
    if release.doubt is not None and install.enforces is not False:
        return replace(install, enforces=release.doubt)
    return install
