"""`check --resolve`: asking the clouds for what the inputs leave open."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from msgspec.structs import replace

from preflight.model.options import Options
from preflight.model.resources import Stack
from preflight.platforms.calls import quiet_sdks
from preflight.platforms.lookups import Lookups
from preflight.platforms.registry import platforms
from preflight.survey.clusters import settled
from preflight.survey.inputs import Inputs


def resolved(inputs: Inputs, options: Options) -> Inputs:
    options = settled(options, inputs)
    memory: dict[Hashable, Any] = {}

    def completed(stack: Stack) -> Stack:
        source, reread = stack.source, stack.reread
        for platform in platforms():
            lookups = Lookups(platform, stack, inputs.stacks, options, memory)
            with quiet_sdks():
                platform.resolve(lookups)
            stack = lookups.applied()
        # A fix is verified on the text read again, which must get the same answers.
        return replace(
            stack,
            source=source and completed(source),
            reread=reread and (lambda overlay: completed(reread(overlay))),
        )

    return replace(inputs, stacks=tuple(map(completed, inputs.stacks)))
