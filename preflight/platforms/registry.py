"""Finding the platforms: the folders of `preflight.providers`, and third parties' entry points."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterator
from functools import cache

from preflight.model.errors import InputError
from preflight.model.resources import Computed, Resource, Stack
from preflight.platforms.base import Platform
from preflight.platforms.uncovered import Uncovered

ENTRY_POINT_GROUP = "preflight.platforms"
_PACKAGE = "preflight.providers"


@cache
def platforms() -> tuple[Platform, ...]:
    return (*_built_in(), *_third_party())


def _built_in() -> Iterator[Platform]:
    for folder in importlib.import_module(_PACKAGE).__path__:
        for name in sorted(os.listdir(folder)):
            if os.path.isfile(os.path.join(folder, name, "__init__.py")):
                yield importlib.import_module(f"{_PACKAGE}.{name}").PLATFORM


def _third_party() -> Iterator[Platform]:
    if not any(map(_declares_platform, sys.path)):
        return
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        place, advice = f"platform plug-in {entry.name}", "Repair or uninstall it"
        try:
            loaded = entry.load()
        except Exception as error:
            raise InputError(place, f"it does not load ({type(error).__name__})", advice) from error
        if not isinstance(loaded, Platform):
            raise InputError(place, "it is not an instance of Platform", advice)
        yield loaded


def _declares_platform(folder: str) -> bool:
    """Importing importlib.metadata costs a third of a small check, so look before paying."""
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return os.path.isfile(folder)
    for name in names:
        path = os.path.join(folder, name, "entry_points.txt")
        if name.endswith((".dist-info", ".egg-info")) and os.access(path, os.R_OK):
            with open(path, "rb") as stream:
                if ENTRY_POINT_GROUP.encode() in stream.read():
                    return True
    return False


def platform_of(resource: Resource, stack: Stack) -> Platform | None:
    """The platform of which this resource is a cluster."""
    claimants = [p for p in platforms() if resource.type in p.cluster_types]
    if claimants:
        return next((p for p in claimants if p.is_cluster(resource, stack)), None)
    return _UNCOVERED if resource.type in _UNCOVERED.cluster_types else None


_UNCOVERED = Uncovered()


class Types(frozenset[str]):
    """Resource types by name, and those of clusters that no platform covers by pattern."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in _UNCOVERED.cluster_types


@cache
def cluster_types() -> Types:
    return Types(name for platform in platforms() for name in platform.cluster_types)


def platform_types() -> Types:
    """Every resource type that some platform reads."""
    return Types(name for p in platforms() for name in (*p.cluster_types, *p.ties, *p.other_types))


def computed_attributes() -> dict[str, Computed]:
    """By `TYPE.name`, so that one platform's names say nothing of another's resources."""
    return {
        f"{resource_type}.{name}": kind
        for platform in platforms()
        for resource_type in (*platform.cluster_types, *platform.ties, *platform.other_types)
        for name, kind in platform.computed.items()
    }
