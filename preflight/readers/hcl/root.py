"""A root module as a Stack: the same resources that its plan would give."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.options import Options
from preflight.model.resources import Overlay, Resource, Stack
from preflight.model.values import Known, Origin, Unknown, Value, known_entries
from preflight.readers.files import Files
from preflight.readers.hcl.configs import Library
from preflight.readers.hcl.gaps import gap_for, shadow_gaps
from preflight.readers.hcl.installed import Installed
from preflight.readers.hcl.instances import Instance
from preflight.readers.hcl.language.model import evaluating, from_value, to_value
from preflight.readers.hcl.language.operations import same
from preflight.readers.hcl.language.scopes import Budget
from preflight.readers.hcl.language.terms import SENSITIVE, Term, blocked, parts
from preflight.readers.hcl.links import SourceLinks
from preflight.readers.hcl.modules import Module, Workspace
from preflight.readers.hcl.provider_versions import ProviderVersions
from preflight.readers.hcl.unnamed import unnamed_notes
from preflight.readers.hcl.variables import RootVariables


class Tree(Struct, frozen=True, eq=False):
    """A source Stack's `syntax`."""

    root: Module
    modules: Sequence[Module]
    instances: Mapping[str, Instance]


def read_root(
    folder: str,
    types: Collection[str],
    options: Options,
    files: Files,
    given: Mapping[str, Value] = {},
) -> Stack:
    """`folder` may be a file in it. `given` are a plan's variables, which outrank the rest."""
    folder = os.path.normpath(os.path.dirname(folder) if os.path.isfile(folder) else folder)
    library = Library(files, folder)
    as_written = _root(folder, options, library, lambda name: None)

    # Decided once, on the files as they are: an edit to a tfvars line must not be overruled by
    # the value that the plan took from that line.
    @cache
    def planned(name: str) -> Term | None:
        return _differing(as_written, name, from_value(given[name])) if name in given else None

    notes = () if given else unnamed_notes(folder, as_written.workspace.variables, options)

    def read(view: Library) -> Stack:
        def reread(overlay: Overlay) -> Stack:
            return read(Library(view.files.edited(overlay), folder, view.scans))

        with evaluating(Origin(folder)):
            stack = _stack(_root(folder, options, view, planned), types)
        return replace(stack, notes=notes, reread=reread)

    return read(library)


def declares(stack: Stack, variable: str) -> bool:
    tree = stack.syntax
    return isinstance(tree, Tree) and ("variable", variable) in tree.root.config.declared


def _root(
    folder: str, options: Options, library: Library, planned: Callable[[str], Term | None]
) -> Module:
    installed = Installed(folder, options.environ, library.files)
    variables = RootVariables(folder, options, library)
    workspace = Workspace(folder, options, library, installed, variables, planned, Budget())
    return Module(workspace, library.config(folder), None)


def _differing(root: Module, name: str, planned: Term) -> Term | None:
    """The plan's value, unless the source says the same and can also say where."""
    block = root.config.declared["variable", name]
    written = root.resolve(("var", name))
    secret = written.secrecy != SENSITIVE and any(part.secrecy for part in parts(planned))
    return planned if secret or not same(root.typed(block, planned), written) else None


def _stack(root: Module, types: Collection[str]) -> Stack:
    unread: list[list[Module]] = []
    modules = list(_modules(root, types, unread))
    instances = [
        instance
        for module in modules
        for block in module.config.of_type("resource", "data")
        if block.labels[0] in types
        for instance in module.instances(block)
    ]
    return Stack(
        root.folder,
        "source",
        tuple(map(_resource, instances)),
        (*(gap_for(group, instances) for group in unread), *shadow_gaps(modules)),
        provider_versions=ProviderVersions(modules),
        syntax=Tree(root, modules, {instance.address: instance for instance in instances}),
    )


def _modules(
    module: Module, types: Collection[str], unread: list[list[Module]]
) -> Iterator[Module]:
    yield module
    for block in module.config.of_type("module"):
        with evaluating(block.origin()):
            config = module.locate(block)[0]
            if config is not None and not config.of_type("module"):
                held = config.of_type("resource", "data")
                if not any(inner.labels[0] in types for inner in held):
                    continue
            children = module.children(block)
        if children and children[0].unread:
            unread.append(children)
            continue
        for child in children:
            yield from _modules(child, types, unread)


def _resource(instance: Instance) -> Resource:
    values = to_value(instance.body)
    origin = values.origin
    if not instance.managed:
        values = Known(_Answers(instance, known_entries(values), origin), origin)
    doubt = instance.turn.doubt or instance.module.doubt
    unknown = (
        to_value(blocked([doubt]), doubt.trail[0].path if doubt.trail else "") if doubt else None
    )
    return Resource(
        instance.type,
        instance.address,
        values,
        origin,
        data_source=not instance.managed,
        doubt=unknown if isinstance(unknown, Unknown) else None,
        links=SourceLinks(instance),
    )


class _Answers(Mapping[str, Value]):
    """A data source's attributes: any that its configuration does not set is unknown."""

    def __init__(self, instance: Instance, asked: Mapping[str, Value], origin: Origin) -> None:
        self._instance = instance
        self._asked = asked
        self._origin = origin

    def __getitem__(self, key: str) -> Value:
        if isinstance(value := self._asked.get(key), Known | Unknown):
            return value
        cause = self._instance.unset(key)
        return Unknown(cause.reason, self._origin.below(key), cause.remedy)

    def __iter__(self) -> Iterator[str]:
        return iter(self._asked)

    def __len__(self) -> int:
        return len(self._asked)
