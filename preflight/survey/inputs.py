"""Reading what the user names. Each file's kind is told from its content."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.errors import InputError
from preflight.model.options import Options
from preflight.model.resources import Gap, KubeObject, Overlay, Stack
from preflight.model.wording import abridged
from preflight.platforms import registry
from preflight.readers import helm, kubernetes_terraform
from preflight.readers.files import STDIN, STDIN_NAME, Files
from preflight.readers.hcl.suffixes import TERRAFORM_SUFFIXES
from preflight.readers.kustomize.names import is_kustomization
from preflight.readers.plan import decode
from preflight.readers.plan.stack import read_stack
from preflight.survey.below import Below, look_below
from preflight.survey.folders import list_folder
from preflight.survey.sealed import sealed_gap
from preflight.survey.unused import refuse_unused_variables

# Past comments, separators and a template's own lines, the first key of a Kubernetes object.
_MANIFEST_OPENING = re.compile(
    r"""(?:\s|(?:#|---|\{\{|\{%|<%|%\{)[^\r\n]*+)*+[\[{\s]*+["']?(?:apiVersion|kind|metadata)["']?\s*:"""
)
_WORTH_PARSING = re.compile(rb"(?i)apiVersion|network.?polic")


class NothingRecognised(InputError):
    """The inputs hold nothing to check."""


class Inputs(Struct, frozen=True, eq=False):
    files: Files
    stacks: tuple[Stack, ...] = ()
    objects_by_file: Mapping[str, Sequence[KubeObject]] = {}
    gaps: tuple[Gap, ...] = ()
    tools_seen: frozenset[str] = frozenset()
    # Folders of Terraform source below an input folder. Only modules that it calls are read.
    below: Below = Below()
    # Files met in a folder, of the kinds that are read only when named.
    passed_over: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Where there are kustomizations: what is deployed, and the way to build it again.
    built: Mapping[str, Sequence[KubeObject]] | None = None
    rebuild: Callable[[Inputs], Inputs] | None = None

    @property
    def deployed(self) -> Mapping[str, Sequence[KubeObject]]:
        """Objects by the file that deploys them: their own, or a kustomization."""
        return self.objects_by_file if self.built is None else self.built

    def edited(self, overlay: Overlay, stacks: Collection[Stack] = ()) -> Inputs:
        """The same inputs with some files edited in memory, and these stacks read again."""
        from preflight.survey.documents import objects_in_file

        files = self.files.edited(overlay)
        manifests = [name for name in overlay if name in self.objects_by_file]
        objects = {name: objects_in_file(name, files) for name in manifests}
        edited = replace(
            self,
            files=files,
            stacks=tuple(_reread(s, files.overlay) if s in stacks else s for s in self.stacks),
            objects_by_file={**self.objects_by_file, **objects},
        )
        return self.rebuild(edited) if self.rebuild and manifests else edited

    def through_source(self, plans: Collection[Stack]) -> Inputs:
        """With each of these plans replaced by the source that it was given with."""
        stacks = [s.source if s.source is not None and s in plans else s for s in self.stacks]
        return replace(self, stacks=tuple(stacks))


def _reread(stack: Stack, overlay: Overlay) -> Stack:
    if stack.source is not None:
        return replace(stack, source=_reread(stack.source, overlay))
    return stack.reread(overlay) if stack.reread else stack


def only_when_named(names: Sequence[str]) -> str:
    kinds = "Plans, states, ARM files and BOSH manifests"
    return f"{kinds} are read only when named: {abridged(names, 3)}"


def wanted_types() -> registry.Types:
    return registry.Types(
        [*registry.platform_types(), *kubernetes_terraform.TYPES, helm.RELEASE_TYPE]
    )


def read_inputs(paths: Sequence[str], options: Options, files: Files) -> Inputs:
    reader = _Reader(options, files)
    names = [STDIN_NAME if path == STDIN else _tidied(path) for path in paths]
    if "" in paths:
        raise InputError("", "An input's name is empty", "Check the variable that should hold it")
    # Files come first: one that is named is read even if its folder would pass over it.
    for name in sorted(names, key=lambda name: (os.path.isdir(name), name)):
        reader.add(name)
    return reader.finish()


def _tidied(path: str) -> str:
    """Dropping `link/..` would name another file."""
    tidy = os.path.normpath(path)
    return tidy if ".." not in path or os.path.realpath(tidy) == os.path.realpath(path) else path


class _Reader:
    def __init__(self, options: Options, files: Files) -> None:
        self._options = options
        self._files = files
        self._seen: set[str] = set()
        self._stacks: list[Stack] = []
        self._roots: dict[str, str] = {}
        self._objects: dict[str, Sequence[KubeObject]] = {}
        self._gaps: list[Gap] = []
        self._tools: set[str] = set()
        self._templates: list[str] = []
        self._parameter_files: list[str] = []
        self._modules_below: list[str] = []
        self._barren: list[InputError] = []
        self._named_only: list[str] = []
        self._kustomizations: list[str] = []

    def add(self, name: str) -> None:
        if os.path.isdir(name):
            self._add_folder(name)
        elif name.endswith(TERRAFORM_SUFFIXES) and not decode.may_be_plan(self._files.utf8(name)):
            self._add_root(os.path.dirname(name) or ".")
        else:
            self._add_file(name, named=True)

    def finish(self) -> Inputs:
        stacks = [*self._stacks, *self._arm_stacks()]
        if self._roots:
            from preflight.survey.pairing import with_sources

            stacks = with_sources(
                stacks, list(self._roots.values()), wanted_types(), self._options, self._files
            )
        self._check_options(stacks)
        gaps = [Gap(error.place, str(error).rstrip(".")) for error in self._barren]
        below = [path for path in self._modules_below if os.path.realpath(path) not in self._roots]
        inputs = Inputs(
            self._files,
            tuple(sorted(stacks, key=lambda stack: stack.name)),
            dict(sorted(self._objects.items())),
            (*self._gaps, *gaps),
            frozenset(self._tools),
            look_below(below, self._files),
            tuple(sorted(set(self._named_only))),
        )
        if self._kustomizations:
            from preflight.survey.kustomized import with_kustomizations

            inputs = with_kustomizations(self._kustomizations, self._options, inputs)
        if not stacks and not inputs.deployed:
            self._nothing_recognised([gap for gap in inputs.gaps if gap not in gaps])
        return inputs

    def _add_root(self, folder: str) -> None:
        self._roots.setdefault(os.path.realpath(folder), folder)

    def _add_folder(self, folder: str) -> None:
        listing = list_folder(folder, self._options.config)
        if folder in listing.modules:
            self._add_root(folder)
        below = [path for path in listing.modules if path != folder]
        self._modules_below += below
        others = [n for n in listing.others if _MANIFEST_OPENING.match(self._files.opening(n))]
        found = [self._add_file(name, named=False) for name in (*listing.documents, *others)]
        for chart, templates in listing.charts.items():
            from preflight.survey.unrendered import chart_gap, makes_policy

            if any(makes_policy(self._bytes_met(name)) for name in templates):
                self._gaps.append(chart_gap(chart))
                found.append(True)
        if folder not in listing.modules and not any(found):
            self._barren.append(self._barren_folder(folder, listing.documents, below))

    def _barren_folder(self, folder: str, documents: list[str], below: list[str]) -> InputError:
        advice = "Check the path"
        if passed_over := [name for name in documents if name in self._named_only]:
            advice = only_when_named(passed_over)
        elif below:
            advice = f"Name each Terraform root module, such as {below[0]}"
        cause = (
            "the folder holds no Terraform root module, Kubernetes manifest or cluster definition"
        )
        return NothingRecognised(folder, cause, advice)

    def _add_file(self, name: str, named: bool) -> bool:
        """Whether the file holds, or was already read as, something to check."""
        real = name if name == STDIN_NAME else os.path.realpath(name)
        if real in self._seen:
            return True
        if is_kustomization(name, self._files):
            self._seen.add(real)
            self._kustomizations.append(name)
            return True
        was_read = self._files.was_read(name)
        try:
            found = self._read_named(name) if named else self._read_met(name)
        except MemoryError:
            found = None
        # Raised out here, once the traceback has let go of all that was built.
        if found is None:
            raise InputError(name, "memory ran out while reading it", "Check fewer files at once")
        if found:
            self._seen.add(real)
        elif not named and not was_read:
            self._files.forget(name)
        return found

    def _read_named(self, name: str) -> bool:
        decode.refuse_binary(self._files.raw(name), name)
        data = self._files.utf8(name)
        if not data or data.isspace():
            advice = "Check that the command which wrote it succeeded"
            raise InputError(name, "it is empty", advice)
        document = decode.decode_document(data, name)
        if document is None:
            return self._read_documents(name, named=True)
        self._stacks.append(
            read_stack(document, name, wanted_types(), registry.computed_attributes())
        )
        return True

    def _read_met(self, name: str) -> bool:
        if gap := sealed_gap(name, self._files.raw(name)):
            self._gaps.append(gap)
            return True
        data = self._bytes_met(name)
        is_bosh = b"instance_groups:" in data and not re.search(rb"(?m)^apiVersion:", data)
        if decode.may_be_plan(data) or (is_bosh and re.search(rb"(?m)^instance_groups:", data)):
            self._named_only.append(name)
            return False
        return bool(_WORTH_PARSING.search(data)) and self._read_documents(name, named=False)

    def _bytes_met(self, name: str) -> bytes:
        """Enough to search. A file that is not text is refused only if it looks like ours."""
        raw = self._files.raw(name)
        try:
            return self._files.utf8(name)
        except InputError:
            return raw.replace(b"\0", b"")

    def _read_documents(self, name: str, named: bool) -> bool:
        from preflight.survey.documents import read_file

        content = read_file(name, named, self._options, self._files)
        self._stacks += content.stacks
        self._gaps += content.gaps
        self._tools.update(content.tools)
        if content.objects:
            self._objects[name] = content.objects
        if content.role == "template":
            self._templates.append(name)
        elif content.role == "parameters":
            self._parameter_files.append(name)
        elif content.role == "named-only":
            self._named_only.append(name)
        elif content.role == "blank" and named:
            self._barren.append(
                NothingRecognised(name, "it holds no objects", "Check what wrote it")
            )
        return content.role not in ("named-only", "blank", "unrelated")

    def _arm_stacks(self) -> list[Stack]:
        if not self._templates:
            if self._parameter_files:
                cause = "this is an ARM parameters file, and no template was given"
                raise InputError(self._parameter_files[0], cause, "Name the template beside it")
            return []
        from preflight.readers.arm.parameters import refuse_unused
        from preflight.readers.arm.stacks import read_template

        refuse_unused(self._parameter_files, self._templates, self._files)
        return [read_template(name, self._parameter_files, self._files) for name in self._templates]

    def _check_options(self, stacks: list[Stack]) -> None:
        """An option that is silently ignored would give a verdict on something else."""
        kinds = {stack.kind for stack in stacks} | {"source" for stack in stacks if stack.source}
        if self._options.ops_files and "bosh" not in kinds:
            cause = "-o takes an ops file, and no input is a BOSH manifest"
            advice = "Name the manifest too; a report's file is given with --output"
            raise InputError(self._options.ops_files[0], cause, advice)
        refuse_unused_variables(self._options, stacks, kinds)

    def _nothing_recognised(self, gaps: Sequence[Gap]) -> None:
        declares_cluster = self._options.engine or self._options.kubernetes
        if gaps and not declares_cluster:
            raise NothingRecognised("", gaps[0].message)
        if self._barren and not gaps:
            raise self._barren[0]
