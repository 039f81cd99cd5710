"""Choosing the dialect in which a cluster is written."""

from __future__ import annotations

from preflight.platforms.base import Site

from . import terraform, types
from .description import Description

_DIALECTS = {types.CLUSTER: terraform.describe}


def describe(site: Site) -> Description:
    return _DIALECTS[site.resource.type](site)
