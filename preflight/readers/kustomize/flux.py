"""Flux's Kustomization objects, which add one more layer to the folder that they name."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from preflight.model.resources import KubeObject
from preflight.model.values import Known, Value, known_entries, known_text

_KIND = ("kustomize.toolkit.fluxcd.io", "Kustomization")
# Flux's names for the fields of a kustomization.
_FIELDS = {
    "targetNamespace": "namespace",
    **{key: key for key in ("namePrefix", "nameSuffix", "patches", "components", "images")},
}


def layers(objects: Iterable[KubeObject], names: Sequence[str]) -> dict[str, list[Value]]:
    """For those of these kustomizations that Flux deploys, what each deployment adds."""
    by_folder = {os.path.dirname(os.path.realpath(name)): name for name in names}
    found: dict[str, list[Value]] = {}
    for obj in objects:
        if (obj.group, obj.kind) != _KIND:
            continue
        spec = obj.body.get("spec")
        places = _places(obj.origin.file, known_text(spec.get("path")) or ".")
        if name := next((by_folder[place] for place in places if place in by_folder), None):
            entries = known_entries(spec).items()
            layer = {_FIELDS[key]: value for key, value in entries if key in _FIELDS}
            found.setdefault(name, []).append(Known(layer, spec.origin))
    return found


def _places(file: str, path: str) -> Iterator[str]:
    """The path starts at a repository's root, which is some folder above the file."""
    path = os.path.normpath(path.lstrip("/"))
    folder = os.path.realpath(file)
    # Any repository has a root, so "." does not show that this one is meant.
    while path != "." and folder != (folder := os.path.dirname(folder)):
        yield os.path.normpath(os.path.join(folder, path))
