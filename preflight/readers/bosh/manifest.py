"""A manifest with its ops files and variables. Every YAML input is tested here, so it is light."""

from __future__ import annotations

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from preflight.model.errors import InputError
from preflight.model.resources import Resource, Stack
from preflight.model.values import Absent, Origin, Value, known_elements, known_entries, shown

if TYPE_CHECKING:
    from preflight.model.options import Options
    from preflight.readers.files import Files

DEFAULT_OPS_OUT = "enforce-network-policy.yml"
RESOURCE_TYPE = "bosh-deployment"


def is_manifest(document: Value) -> bool:
    keys = known_entries(document)
    if "apiVersion" in keys:
        return False
    # Helmfile has `releases` too, so that key needs company.
    return "instance_groups" in keys or (
        "releases" in keys and any(key in keys for key in ("stemcells", "jobs", "addons"))
    )


def is_ops_file(document: Value) -> bool:
    items = [known_entries(item) for item in known_elements(document)]
    return any("type" in item and "path" in item for item in items)


def read_manifest(name: str, options: Options, files: Files) -> Stack:
    """`Stack.syntax` is the manifest as a further ops file meets it: with no variable filled."""
    from preflight.readers.bosh.variables import fill, supplied_variables

    template = apply_ops_files(name, _ops_files(options, files), files)
    manifest = fill(template, supplied_variables(options, files), options)
    origin = replace(manifest.get("name").origin, via=None)
    address = shown(manifest.get("name"), name)
    return Stack(
        name,
        "bosh",
        (Resource(RESOURCE_TYPE, address, manifest, origin),),
        reread=lambda overlay: read_manifest(name, options, files.edited(overlay)),
        syntax=template,
    )


def apply_ops_files(name: str, ops_files: list[str], files: Files) -> Value:
    from preflight.readers.bosh.ops import apply, parse_ops

    document = first_document(name, files)
    if is_ops_file(document):
        advice = f"Name the manifest first: preflight check MANIFEST -o {name}"
        raise InputError(name, "this is an ops file, not a manifest", advice)
    for ops_file in ops_files:
        for operation in parse_ops(first_document(ops_file, files)):
            document = apply(operation, document)
    return document


def first_document(name: str, files: Files) -> Value:
    """bosh never looks past the first document of a file."""
    from preflight.readers.files import STDIN, STDIN_NAME

    name = STDIN_NAME if name == STDIN else name
    return _parsed(files.text(name), name)


# Verifying a fix reads every file again.
@lru_cache(maxsize=64)
def _parsed(text: str, name: str) -> Value:
    from preflight.readers.yaml import iter_yaml

    documents = iter_yaml(text, name)
    first = next(documents, Absent(Origin(name)))
    if isinstance(first, Absent):
        for later in documents:
            if not isinstance(later, Absent):
                cause = "bosh reads only the first document of a file, and here that one is empty"
                raise InputError(later.origin, cause, "Remove the extra --- above this line")
    return first


def _ops_files(options: Options, files: Files) -> list[str]:
    generated = options.ops_out or DEFAULT_OPS_OUT
    passed = {os.path.abspath(name) for name in options.ops_files}
    if generated in files.overlay and os.path.abspath(generated) not in passed:
        return [*options.ops_files, generated]
    return list(options.ops_files)
