"""A fix before it is verified: changed settings, with no text and no file format yet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from msgspec import Struct

from preflight.model.clusters import Cost
from preflight.model.resources import KubeObject, Resource
from preflight.model.values import Path


class Snippet(Struct, frozen=True):
    """A file under templates/ and its variables. It is rendered only if it is shown."""

    template: str
    context: Mapping[str, Any] = {}


class SetValue(Struct, frozen=True):
    """Set what is at `path`, creating what leads to it; None removes it.

    In Terraform, an index in the path marks a block. With `inner`, the value at `path` is JSON
    or YAML text and `inner` is the path inside it.
    """

    target: Resource | KubeObject
    path: Path
    value: Any
    inner: Path = ()


class RenameKey(Struct, frozen=True):
    target: KubeObject
    path: Path
    key: str


class AddResource(Struct, frozen=True):
    """A new Terraform resource that belongs to the cluster `beside`.

    The snippet's context gains `cluster`, the expression that refers to the cluster where the
    text is placed, and `name`, a resource name that is free there.
    """

    beside: Resource
    type: str
    name: str
    # The same settings as data, to judge where there is no text to edit.
    values: Mapping[str, Any]
    snippet: Snippet


class AddObject(Struct, frozen=True):
    """A new Kubernetes object, written after an existing one."""

    after: KubeObject
    snippet: Snippet
    # It is a policy for the same pods, so its egress rules may go into `after` instead.
    extends: bool = False


class AddOps(Struct, frozen=True):
    """A new BOSH ops file, applied after the user's own."""

    snippet: Snippet


Change: TypeAlias = SetValue | RenameKey | AddResource | AddObject | AddOps


class Candidate(Struct, frozen=True):
    title: str
    snippet: Snippet
    # Empty where the snippet is a command to run, which cannot be verified.
    changes: tuple[Change, ...] = ()
    engine: str | None = None
    # What it costs if the cluster exists.
    cost: Cost = "in-place"
    # Where the snippet goes: "in the network_profile block of azurerm_kubernetes_cluster.x".
    where: str = ""
    steps: tuple[str, ...] = ()
    rollback: str = ""
    # What it permits or widens, and what has not been tried.
    cautions: tuple[str, ...] = ()


class Obstacle(Struct, frozen=True):
    """Why there is no fix, or none with this engine, and what the options are."""

    reason: str
    engine: str | None = None


class Edit(Struct, frozen=True):
    """Replace characters start to end of a file's decoded text. A new file starts out empty."""

    file: str
    start: int
    end: int
    text: str
