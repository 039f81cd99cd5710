"""Choosing the dialect in which a cluster is written."""

from __future__ import annotations

from preflight.platforms.base import Site

from . import types
from .description import Description


def describe(site: Site) -> Description:
    if site.resource.type == types.API_CLUSTER:
        from .api import describe
    elif site.resource.type == types.EKSCTL:
        from .eksctl import describe
    else:
        from .terraform import describe
    return describe(site)
