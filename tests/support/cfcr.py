"""Variations on the example CFCR manifest."""

import yaml

from support.cli import ROOT

MANIFEST = ROOT / "examples" / "cfcr" / "cfcr.yml"
API_SERVER = "/instance_groups/name=control/jobs/name=kube-apiserver/properties"
ERRAND_SPEC = "/instance_groups/name=addons/jobs/name=apply-specs/properties/addons-spec?"


def put(path, value):
    return {"type": "replace", "path": path, "value": value}


def remove(path):
    return {"type": "remove", "path": path}


PRIVILEGED = put(f"{API_SERVER}/k8s-args/allow-privileged?", True)
POD_SECURITY = put(f"{API_SERVER}/k8s-args/enable-admission-plugins/-", "PodSecurityPolicy")


def with_ops(folder, *operations):
    """The arguments that check the example with these operations."""
    (folder / "ops.yml").write_text(yaml.safe_dump(list(operations)))
    return [MANIFEST, "-o", folder / "ops.yml"]
