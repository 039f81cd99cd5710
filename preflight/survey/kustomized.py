"""Manifests as they are deployed: what kustomizations build takes the place of their parts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from preflight.model.options import Options
from preflight.model.resources import Gap, KubeObject
from preflight.model.values import Known, plain
from preflight.policy.kinds import is_policy
from preflight.readers.kubernetes import objects_in
from preflight.readers.kustomize import flux
from preflight.readers.kustomize.build import Builder
from preflight.readers.kustomize.items import Item
from preflight.survey import unrendered
from preflight.survey.documents import read_file

if TYPE_CHECKING:
    from preflight.survey.inputs import Inputs

_READ_CONFIG_MAPS = ("DaemonSet", "HelmRelease")


def with_kustomizations(names: Sequence[str], options: Options, inputs: Inputs) -> Inputs:
    """Each kustomization that no other one uses is built. Files that none uses stay as they are."""
    manifests = _Manifests(inputs, options)
    builder = Builder(inputs.files, manifests.objects_in)
    built = {name: builder.build(name) for name in sorted(set(names))}
    everything = [obj for objects in manifests.by_file.values() for obj in objects]
    by_flux = {
        name: [item for layer in found for item in builder.layered(name, layer)]
        for name, found in flux.layers(everything, list(built)).items()
    }
    # Kustomizations that only use each other are reported, and none of them is on top.
    tops = {n: items for n, items in built.items() if os.path.realpath(n) not in builder.used}
    finished = _Finished(inputs)
    deployed = {n: finished.objects(n, items) for n, items in ((tops or built) | by_flux).items()}
    unused = {
        name: objects
        for name, objects in inputs.objects_by_file.items()
        if os.path.realpath(name) not in builder.used
    }
    gaps = [
        *(gap for gap in inputs.gaps if os.path.realpath(gap.origin.file) not in builder.fragments),
        *manifests.gaps,
        *builder.gaps,
        *finished.gaps,
    ]
    return replace(
        inputs,
        objects_by_file=manifests.by_file,
        built={name: found for name, found in sorted({**unused, **deployed}.items()) if found},
        rebuild=partial(with_kustomizations, names, options),
        gaps=tuple({gap.message: gap for gap in gaps}.values()),
        notes=(*_unlisted(unused, names), *_rivals(deployed)),
    )


class _Manifests:
    """The files already read, and those outside the input that a kustomization names."""

    def __init__(self, inputs: Inputs, options: Options) -> None:
        self._files = inputs.files
        self._options = options
        self.by_file = dict(inputs.objects_by_file)
        self._names = {os.path.realpath(name): name for name in self.by_file}
        self.gaps: list[Gap] = []

    def objects_in(self, path: str) -> Sequence[KubeObject]:
        name = self._names.setdefault(os.path.realpath(path), path)
        if name not in self.by_file:
            self.by_file[name] = ()
            if not self._options.config.excludes(name) and self._files.is_text(name):
                content = read_file(name, False, self._options, self._files)
                self.by_file[name] = content.objects
                self.gaps += content.gaps
        return self.by_file[name]


class _Finished:
    """Items as objects. One that several overlays leave the same is one object."""

    def __init__(self, inputs: Inputs) -> None:
        self._files = inputs.files
        self._made: dict[tuple[KubeObject, tuple[str, str]], list[KubeObject]] = {}
        self.gaps: list[Gap] = []

    def objects(self, name: str, items: Sequence[Item]) -> list[KubeObject]:
        agents = (item.body for item in items if item.written.kind in _READ_CONFIG_MAPS)
        mentioned = str(list(map(plain, agents))) if any(item.hashed for item in items) else ""
        found = []
        for item in items:
            # Under its hashed name only the workloads of this build can find it.
            if item.hashed and repr(item.id[1]) not in mentioned:
                item = item.with_value(("metadata", "name"), Known(f"{item.id[1]}-HASH"))
            obj = self._object(item)
            if obj is item.written or not unrendered.is_unrendered(obj):
                found.append(obj)
            elif unrendered.matters(obj.kind):
                self.gaps.append(unrendered.template_gap(name, self._files.text(name)))
        return list(dict.fromkeys(found))

    def _object(self, item: Item) -> KubeObject:
        made = self._made.setdefault((item.written, item.id), [])
        if item.body is item.written.body:
            return item.written
        same = next((obj for obj in made if obj.body == item.body), None)
        if same is None:
            same = replace(next(objects_in(item.body), item.written), written=item.written)
            made.append(same)
        return same


def _unlisted(unused: Mapping[str, Sequence[KubeObject]], names: Sequence[str]) -> Iterator[str]:
    folders = set(map(os.path.dirname, names))
    for name, objects in unused.items():
        if os.path.dirname(name) in folders and any(map(is_policy, objects)):
            yield (
                f"No kustomization lists {name}, so kustomize leaves its policies out. "
                "They were judged as if they were applied some other way."
            )


def _rivals(deployed: Mapping[str, Sequence[KubeObject]]) -> Iterator[str]:
    first: dict[tuple[str, str, str | None, str], tuple[str, KubeObject]] = {}
    for name, objects in deployed.items():
        for obj in filter(is_policy, objects):
            key = obj.group, obj.kind, obj.namespace, obj.name
            other, rival = first.setdefault(key, (name, obj))
            if rival is not obj and plain(rival.body.get("spec")) != plain(obj.body.get("spec")):
                yield (
                    f"The policy {obj.name} is built in more than one way, by "
                    f"{' and '.join(sorted({other, name}))}, and all were judged together. "
                    "Name one overlay to judge it alone."
                )
                return
