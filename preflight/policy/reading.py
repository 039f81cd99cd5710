"""Reading a policy of any kind."""

from __future__ import annotations

from msgspec.structs import replace

from preflight.model.resources import KubeObject
from preflight.policy.kinds import family_of
from preflight.policy.model import Reading
from preflight.policy.native import read_native


def read_policy(obj: KubeObject) -> Reading:
    reading = _read(obj)
    doubt = obj.resource.doubt if obj.resource else None
    if doubt is None:
        return reading
    # Terraform may not create it, so it only may select its pods.
    policy, meant = (
        replace(p, pods=replace(p.pods, partial=True)) for p in (reading.policy, reading.meant)
    )
    return replace(reading, policy=policy, meant=meant, doubts=(doubt, *reading.doubts))


def _read(obj: KubeObject) -> Reading:
    family = family_of(obj.group, obj.kind)
    if family is None or family == "kubernetes":
        return read_native(obj)
    from preflight.policy.calico import CalicoReader
    from preflight.policy.cilium import CiliumReader
    from preflight.policy.foreign import ForeignReader

    reader = {"calico": CalicoReader, "cilium": CiliumReader}.get(family, ForeignReader)
    return reader(obj, family).reading()
