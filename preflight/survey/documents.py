"""Telling what a YAML or JSON file that is not a plan holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Literal

from msgspec import Struct

from preflight.model import limits
from preflight.model.errors import InputError, LimitError
from preflight.model.options import Options
from preflight.model.resources import Gap, KubeObject, Overlay, Resource, Stack
from preflight.model.values import Absent, Value, known_elements, known_entries, known_text
from preflight.platforms.registry import platforms
from preflight.readers.arm.stacks import arm_kind, read_resources
from preflight.readers.bosh.manifest import is_manifest, is_ops_file, read_manifest
from preflight.readers.documents import parse_documents
from preflight.readers.files import Files
from preflight.readers.kubernetes import objects_in
from preflight.readers.schemas import parse_without_schemas
from preflight.survey import unrendered
from preflight.survey.overlooked import mentions_policy, overlooked_policies

_KINDS = (
    "Give a Terraform plan as JSON, a folder of Terraform source, an ARM template, a BOSH "
    "manifest, a cluster definition or Kubernetes manifests"
)
_HCL_BLOCK = re.compile(
    r"(?m)^(resource|module|variable|provider|terraform|locals)\b[^:\n]*\{[ \t\r]*+$"
)
_TELLING_KEY = re.compile(r"(?i)(?:kind|properties)[\"']?\s*+:")
_BICEP = re.compile(r"(?m)^(resource|module) \w+ '")


class Content(Struct, frozen=True):
    # A template and its parameters files are read together, once all inputs are known.
    role: Literal["read", "template", "parameters", "named-only", "blank", "unrelated"] = "read"
    stacks: Sequence[Stack] = ()
    objects: Sequence[KubeObject] = ()
    gaps: Sequence[Gap] = ()
    tools: Sequence[str] = ()


def read_file(name: str, named: bool, options: Options, files: Files) -> Content:
    """A file that was only met in a folder is passed over if it is none of ours."""
    text = files.text(name)
    if named:
        _refuse_other_languages(name, text)
    elif not _may_be_ours(text):
        return Content("unrelated")
    try:
        documents = [d for d in parse_without_schemas(text, name) if not isinstance(d, Absent)]
    except LimitError:
        raise
    except InputError:
        if _may_be_ours(text) and unrendered.has_markers(text):
            return _with_template_gap(name, text, Content(), named)
        if not named and not unrendered.may_matter(text) and not mentions_policy(text):
            return Content("unrelated")
        raise
    if not documents:
        return Content("blank")
    return _named_kind(name, documents, named, options, files) or _manifests(
        name, documents, named, files
    )


def _may_be_ours(text: str) -> bool:
    has_key = _TELLING_KEY.search(text) is not None
    return has_key and (re.search("(?i)apiVersion", text) is not None or mentions_policy(text))


def objects_in_file(name: str, files: Files) -> Sequence[KubeObject]:
    """The objects of an edited file. Those of the first reading are still held beside them."""
    if sum(map(files.text(name).count, "\n,[{")) > limits.NODES_PER_FILE // 2:
        raise LimitError(name, "it is too large to be read twice", "Split it")
    return _manifests(name, parse_without_schemas(files.text(name), name), False, files).objects


def _refuse_other_languages(name: str, text: str) -> None:
    if name.endswith((".tfvars", ".tfvars.json")):
        raise InputError(name, "this is a file of Terraform variables", "Give it with --var-file")
    if text.startswith("version https://git-lfs"):
        raise InputError(name, "this is a Git LFS pointer, not the file", "Run `git lfs pull`")
    if _BICEP.search(text):
        advice = "Compile it first: `az bicep build --file FILE --stdout | preflight check -`"
        raise InputError(name, "this is Bicep source", advice)
    if _HCL_BLOCK.search(text):
        advice = "Name the folder that holds it, where its name must end in .tf"
        raise InputError(name, "this looks like Terraform source", advice)


def _named_kind(
    name: str, documents: Sequence[Value], named: bool, options: Options, files: Files
) -> Content | None:
    kinds = ["bosh" if is_manifest(document) else arm_kind(document) for document in documents]
    kind = next(filter(None, kinds), None)
    if not named:
        return Content("named-only") if all(kinds) else None
    if is_ops_file(documents[0]):
        advice = f"Give it with -o, after the manifest: `preflight check MANIFEST -o {name}`"
        raise InputError(name, "this is a BOSH ops file, not a manifest", advice)
    if kind is None:
        return None
    if kind == "resources" and len(set(kinds)) == 1:
        return Content(stacks=[read_resources(name, documents)])
    if len(documents) > 1:
        cause = "a second document starts here, and this kind of input stands alone in its file"
        raise InputError(documents[1].origin, cause, "Save each in a file of its own")
    if kind == "bosh":
        return Content(stacks=[read_manifest(name, options, files)])
    return Content("template" if kind == "template" else "parameters")


def _manifests(name: str, documents: Sequence[Value], named: bool, files: Files) -> Content:
    clusters, objects, gaps = _sorted_out(documents, named)
    text = files.text(name)
    gaps += overlooked_policies(name, text, documents, objects)
    if not clusters and not objects and not gaps:
        if named:
            raise _unrecognised(name, documents[0])
        return Content("unrelated")
    stacks = [_stack(name, clusters, files)] if clusters else []
    if unrendered.has_markers(text):
        rendered = [obj for obj in objects if not unrendered.is_unrendered(obj)]
        if len(rendered) < len(objects):
            return _with_template_gap(name, text, Content("read", stacks, rendered, gaps), named)
    return Content("read", stacks, objects, gaps, ["krane"] if name.endswith(".erb") else [])


def _sorted_out(
    documents: Sequence[Value], named: bool
) -> tuple[list[Resource], list[KubeObject], list[Gap]]:
    clusters: list[Resource] = []
    objects: list[KubeObject] = []
    gaps: list[Gap] = []
    for document in documents:
        try:
            cluster = next(filter(None, (p.recognise(document) for p in platforms())), None)
        except InputError as error:
            if named:
                raise
            message = f"the cluster at {error.place} was not read: {error.cause}"
            gaps.append(Gap(error.place, message, document.origin))
            continue
        if cluster is not None:
            clusters.append(cluster)
        else:
            objects += objects_in(document)
    return clusters, objects, gaps


def _stack(name: str, clusters: list[Resource], files: Files) -> Stack:
    return Stack(name, "document", tuple(clusters), reread=partial(_reread, name, files))


def _reread(name: str, files: Files, overlay: Overlay) -> Stack:
    clusters, *_ = _sorted_out(parse_documents(files.edited(overlay).text(name), name), named=False)
    return _stack(name, clusters, files)


def _with_template_gap(name: str, text: str, content: Content, named: bool) -> Content:
    tool = unrendered.tool_of(text)
    gaps = list(content.gaps)
    if named or unrendered.may_matter(text):
        gaps.append(unrendered.template_gap(name, text))
    return Content("read", content.stacks, content.objects, gaps, [tool] if tool else [])


def _unrecognised(name: str, first: Value) -> InputError:
    if known_text(first.get("kind")) and not known_text(first.get("apiVersion")):
        return InputError(first.origin, "this object has no apiVersion", "Add it")
    is_empty = not known_entries(first) and not known_elements(first) and known_text(first) is None
    if is_empty:
        return InputError(name, "it holds only an empty list or object", "Check what wrote it")
    return InputError(name, "its kind was not recognised", _KINDS)
