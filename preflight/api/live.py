"""`live`: the same check on clusters that exist."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from preflight.api.checking import check_stacks
from preflight.model.findings import Report
from preflight.model.options import Options
from preflight.model.resources import Stack
from preflight.platforms.base import Cloud, Platform
from preflight.platforms.calls import quiet_sdks
from preflight.platforms.extras import require_sdk
from preflight.platforms.fetched import api_origin
from preflight.platforms.fleet import Fleet


def check_live(platform: Platform, fleet: Fleet, inputs: Sequence[str], options: Options) -> Report:
    """Check the clusters that `fleet` selects, with the policies in `inputs`."""
    assert platform.cloud is not None
    require_sdk(platform.cloud)
    return check_stacks(_fetch(platform, platform.cloud, fleet), inputs, options)


def _fetch(platform: Platform, cloud: Cloud, fleet: Fleet) -> Iterator[Stack]:
    """Lazy, so that a mistake in the inputs shows before the fleet is read."""
    with quiet_sdks():
        # Pages shift while clusters come and go, so one may be listed twice.
        resources = {resource.address: resource for resource in platform.fetch(fleet)}
    empty = f"The {platform.title} API lists no cluster (searched: {fleet.searched})."
    note = cloud.unseen if resources else empty
    yield Stack(api_origin(platform.title).file, "live", tuple(resources.values()), notes=(note,))
