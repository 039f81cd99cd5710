"""Every cluster of the inputs, assessed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.errors import InputError
from preflight.model.options import Options
from preflight.model.resources import Gap, KubeObject, Resource, Stack
from preflight.model.values import Absent, Origin
from preflight.platforms.base import Site
from preflight.platforms.declared import DECLARED, Declared
from preflight.readers import addresses
from preflight.survey.assess import Assessed, assess, declared_version, installs_of
from preflight.survey.inputs import Inputs, only_when_named
from preflight.survey.sites import Gathered, Gathering

_TERRAFORM = ("plan", "state", "source")


class Survey(Struct, frozen=True):
    assessed: tuple[Assessed, ...]
    # Objects that go to no cluster of the input.
    loose: tuple[KubeObject, ...]
    gaps: tuple[Gap, ...]
    notes: tuple[str, ...]


def settled(options: Options, inputs: Inputs) -> Options:
    """The options with what only reading the inputs can tell."""
    stacks = [stack for stack in inputs.stacks if stack.kind in _TERRAFORM] or inputs.stacks
    config = options.config.rooted(stacks[0].name) if len(stacks) == 1 else options.config
    if config.file and len(inputs.stacks) > 1:
        others = [stack for stack in inputs.stacks if stack.kind not in _TERRAFORM]
        homes = {resource.address: stack.name for stack in others for resource in stack.resources}
        config = replace(config, homes=homes)
    return replace(options, config=config, tools_seen=inputs.tools_seen)


def survey(inputs: Inputs, options: Options, only: Collection[str] | None = None) -> Survey:
    """With `only`, the clusters of other ids are left unassessed."""
    options = settled(options, inputs)
    after = Gathering(inputs.stacks)
    _refuse_hidden_clusters(inputs.stacks, after, options)
    found = [*after.clusters.values(), *_only_in_source(inputs.stacks)]
    ids = _ids(found, inputs.stacks)
    loose = after.loose
    if not found and (options.engine or options.kubernetes):
        found, ids, loose = [_declared(loose)], [DECLARED], []
    before = _before(inputs.stacks)
    assessed = [
        _assessed(
            cluster_id,
            cluster,
            before.get((cluster.stack.name, cluster.resource.address)),
            inputs,
            options,
        )
        for cluster_id, cluster in zip(ids, found, strict=True)
        if only is None or cluster_id in only
    ]
    unrouted = [
        name for name in inputs.deployed if not any(options.config.applies(name, i) for i in ids)
    ]
    loose = [*loose, *dict.fromkeys(obj for name in unrouted for obj in inputs.deployed[name])]
    gaps = [*inputs.gaps, *(gap for stack in inputs.stacks for gap in stack.gaps), *after.gaps]
    if not found and not options.allow_unknown:
        inputs.below.refuse()
    gaps += inputs.below.gaps(bool(found))
    if not found and inputs.passed_over:
        first = inputs.passed_over[0]
        message = f"no cluster was found. {only_when_named(inputs.passed_over)}"
        gaps.append(Gap(first, message, Origin(first)))
    notes = [*inputs.notes, *(note for stack in inputs.stacks for note in stack.notes)]
    notes += _shared_engines(assessed, inputs, options)
    if found and inputs.passed_over:
        notes.append(f"{only_when_named(inputs.passed_over)}.")
    if ids and unrouted:
        notes.append(
            f"{options.config.file} sends {', '.join(unrouted)} to no cluster of this run."
        )
    return Survey(
        tuple(sorted(assessed, key=lambda a: a.cluster.id)), tuple(loose), tuple(gaps), tuple(notes)
    )


def _shared_engines(assessed: Sequence[Assessed], inputs: Inputs, options: Options) -> list[str]:
    """A repository often holds an engine's manifest that is meant for one cluster only."""
    users = Counter(
        install.origin.file
        for item in assessed
        for install in item.site.installs
        if install.origin == item.cluster.origin and install.origin.file in inputs.objects_by_file
    )
    return [
        f"{name} is taken to install its engine on {count} clusters. If it goes to only some, "
        "say which under [[policies]] in .preflight.toml."
        for name, count in sorted(users.items())
        if count > 1 and not options.config.routes
    ]


def _assessed(
    cluster_id: str, after: Gathered, before: Gathered | None, inputs: Inputs, options: Options
) -> Assessed:
    routed = [
        objects
        for name, objects in inputs.deployed.items()
        if options.config.applies(name, cluster_id)
    ]
    # Overlays share the objects of their base that they leave the same.
    shared = dict.fromkeys(obj for objects in routed for obj in objects)

    def site(cluster: Gathered, previous: Site | None) -> Site:
        objects = (*cluster.objects, *shared)
        return Site(
            cluster.resource,
            cluster.stack,
            options,
            related=tuple(cluster.related),
            installs=installs_of(cluster_id, cluster.releases, objects, options),
            objects=objects,
            declared_version=declared_version(cluster_id, options),
            previous=previous,
        )

    planned = site(after, site(before, None) if before else None)
    cluster = assess(cluster_id, after.platform, planned)
    return Assessed(cluster, after.platform, planned, tuple(after.releases))


def _before(stacks: Sequence[Stack]) -> dict[tuple[str, str], Gathered]:
    if not any(stack.before and stack.before.resources for stack in stacks):
        return {}
    clusters = Gathering([stack.before or stack for stack in stacks]).clusters.values()
    return {(c.stack.name, c.resource.address): c for c in clusters if c.stack not in stacks}


def _ids(clusters: list[Gathered], stacks: Sequence[Stack]) -> list[str]:
    """Addresses, with the input's name in front where they could be mistaken."""
    several_roots = sum(stack.kind in _TERRAFORM for stack in stacks) > 1
    uses = Counter(cluster.resource.address for cluster in clusters)
    ids, taken = [], Counter[str]()
    for cluster in clusters:
        name = cluster.resource.address
        if uses[name] > 1 or (several_roots and cluster.stack.kind in _TERRAFORM):
            name = f"{cluster.stack.name}:{name}"
        taken[name] += 1
        ids.append(name if taken[name] == 1 else f"{name}#{taken[name]}")
    return ids


def _only_in_source(stacks: Sequence[Stack]) -> list[Gathered]:
    """Clusters that a stale or targeted plan lacks are judged from the source given with it."""
    found = []
    for plan in stacks:
        if plan.source is not None and plan.before is not None:
            known = {
                addresses.without_keys(r.address) for r in (*plan.resources, *plan.before.resources)
            }
            found += [
                cluster
                for resource, cluster in Gathering([plan.source]).clusters.items()
                if resource.doubt is None and addresses.without_keys(resource.address) not in known
            ]
    return found


def _declared(objects: list[KubeObject]) -> Gathered:
    resource = Resource(DECLARED, DECLARED, Absent())
    return Gathered(resource, Stack(DECLARED, "document", (resource,)), Declared(), objects=objects)


def _refuse_hidden_clusters(stacks: Sequence[Stack], found: Gathering, options: Options) -> None:
    with_cluster = {cluster.stack for cluster in found.clusters.values()}
    for stack in stacks:
        hidden = [gap for gap in stack.gaps if gap.hides_resources]
        if hidden and stack not in with_cluster and not options.allow_unknown:
            place = hidden[0].origin if hidden[0].origin.file else stack.name
            cause = f"no cluster was found, and {hidden[0].message}"
            raise InputError(place, cause, "To pass without it, add --allow-unknown")
