"""The two switches of the VPC CNI's policy agent: one for ordinary nodes, one for Auto Mode."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.clusters import Remark
from preflight.model.resources import KubeObject
from preflight.model.values import (
    Absent,
    Known,
    Origin,
    Path,
    Unknown,
    Value,
    flag,
    known_entries,
    known_text,
    text,
)
from preflight.model.versions import Version, parse_version
from preflight.platforms.base import Site
from preflight.readers.embedded import embedded

from .description import Addon

ENGINE = "aws-vpc-cni"
KEY = "enableNetworkPolicy"
CONFIG_MAP = "amazon-vpc-cni"
CONTROLLER_KEY = "enable-network-policy-controller"

# Their keys are the user's own, so the add-on's schema says nothing about them.
_FREE_FORM = ("podAnnotations", "podLabels", "nodeSelector", "tags")


class Switch(Struct, frozen=True):
    on: bool | Unknown
    reason: str
    origin: Origin
    version: Version | None = None
    strict: bool = False
    refusals: tuple[Remark, ...] = ()


def node_switch(addon: Addon | None, site: Site) -> Switch:
    """By the add-on, or by the same chart installed with Helm."""
    own = (
        _addon_switch(addon)
        if addon
        else Switch(False, "there is no vpc-cni add-on", site.resource.origin)
    )
    for install in site.installs:
        if install.engine.name != ENGINE or own.on is True or (addon and install.enforces is False):
            continue
        how = "declared by" if install.declared else "installed by"
        reason = (
            f"{install.by} enforces nothing: {install.switched_off}"
            if install.enforces is False
            else f"{how} {install.by}"
        )
        strict = bool(install.engine.flags.get("default-deny"))
        own = Switch(
            install.enforces, reason, install.origin, install.engine.version, strict, own.refusals
        )
    return own


def _addon_switch(addon: Addon) -> Switch:
    values = embedded(addon.values)
    value = values.get(KEY)
    strict = known_text(values.get("env", "NETWORK_POLICY_ENFORCING_MODE")) == "strict"
    off = Switch(
        False,
        f"the vpc-cni add-on does not set {KEY}",
        value.origin,
        parse_version(known_text(addon.version)),
        strict,
    )
    if refusals := tuple(_refusals(values)):
        return replace(off, reason="EKS refuses the vpc-cni add-on's values", refusals=refusals)
    written, agent = text(value), values.get("nodeAgent", "enabled")
    if written in (None, "false"):
        return replace(off, reason=f'the vpc-cni add-on sets {KEY} to "false"') if written else off
    if flag(agent) is False:
        return replace(
            off, reason="the vpc-cni add-on switches its node agent off", origin=agent.origin
        )
    if too_old(addon):
        return replace(
            off,
            reason="the vpc-cni add-on is older than v1.14.0-eksbuild.3",
            origin=addon.version.origin,
        )
    if written != "true" and not isinstance(written, Unknown):
        written = Unknown(f'{KEY} is neither "true" nor "false"', value.origin, 'Write "true"')
    doubt = next((d for d in (written, addon.doubt, flag(agent)) if isinstance(d, Unknown)), None)
    return replace(off, on=doubt or True, reason=f"the vpc-cni add-on sets {KEY}")


def too_old(addon: Addon) -> bool:
    written = known_text(addon.version) or ""
    version = parse_version(written)
    return version is not None and (
        version < (1, 14) or bool(re.fullmatch(r"v1\.14\.0-eksbuild\.[12]", written))
    )


def _refusals(values: Value) -> Iterator[Remark]:
    value = values.get(KEY)
    if isinstance(value, Known) and not isinstance(value.data, str):
        message = f'the add-on\'s schema wants {KEY} as the string "true" (boolean found, string expected)'
        yield Remark(message, value.origin)
    for path in misplaced_keys(values):
        what = "misspelt" if len(path) == 1 else "below the top level"
        message = f"{KEY} is {what} in the add-on's values, and their schema allows no extra keys"
        yield Remark(message, values.get(*path).origin)


def misplaced_keys(value: Value, path: Path = ()) -> Iterator[Path]:
    for key, item in known_entries(value).items():
        if (*path, key) != (KEY,) and _resembles_key(key):
            yield (*path, key)
        elif key not in _FREE_FORM:
            yield from misplaced_keys(item, (*path, key))


def _resembles_key(key: str) -> bool:
    letters = re.sub("[^a-z]", "", key.lower())
    if not 15 <= len(letters) <= 32:
        return False
    if letters in (KEY.lower(), CONTROLLER_KEY.replace("-", ""), "networkpolicyenabled"):
        return True
    from difflib import SequenceMatcher

    return SequenceMatcher(None, letters, KEY.lower()).ratio() > 0.88


def config_map(site: Site) -> KubeObject | None:
    found = [
        obj
        for obj in site.objects
        if (obj.group, obj.kind, obj.namespace, obj.name)
        == ("", "ConfigMap", "kube-system", CONFIG_MAP)
    ]
    # Of several, one that leaves it off may be applied last.
    setting = [obj for obj in found if not isinstance(obj.body.get("data", CONTROLLER_KEY), Absent)]
    return min(
        setting or found,
        key=lambda obj: known_text(obj.body.get("data", CONTROLLER_KEY)) == "true",
        default=None,
    )


def auto_switch(site: Site, auto_mode: Value, unseen: Unknown | None = None) -> Switch:
    if declared := next((i for i in site.installs if i.declared and i.engine.name == ENGINE), None):
        return Switch(True, f"declared by {declared.by}", auto_mode.origin)
    obj = config_map(site)
    reason = f"the ConfigMap {CONFIG_MAP} sets {CONTROLLER_KEY}"
    if obj is None:
        return Switch(unseen or False, f"Auto Mode enforces nothing until {reason}", auto_mode.origin)
    value = obj.body.get("data", CONTROLLER_KEY)
    if isinstance(value, Unknown):
        return Switch(value, reason, value.origin)
    # Terraform turns a boolean into text; in a manifest the API server refuses it.
    typed = obj.resource is not None and obj.resource.type.startswith("kubernetes_config_map")
    if isinstance(value, Known) and (value.data == "true" or (typed and value.data is True)):
        return Switch((obj.resource and obj.resource.doubt) or True, reason, value.origin)
    return Switch(
        False, f'Auto Mode enforces nothing until {reason} to the string "true"', value.origin
    )
