"""Giving a Magnum cluster's template a network driver that enforces."""

from __future__ import annotations

from collections.abc import Iterator

from preflight.model.changes import Candidate, Obstacle, SetValue, Snippet
from preflight.model.values import Unknown
from preflight.platforms.base import Site

from .read import templates_of

_REBUILD = (
    "Magnum refuses to change a template that a cluster uses, and an upgrade does not change the "
    "CNI. If the cluster exists, make a new template and a new cluster and move the workloads, or "
    "run `terraform apply` with -replace for both."
)


def fixes(site: Site) -> Iterator[Candidate | Obstacle]:
    engine = site.options.fix_engine or "calico"
    templates = templates_of(site.resource, site.stack)
    if engine not in ("calico", "cilium"):
        yield Obstacle(
            f"{engine} is not one of its engines: Magnum offers calico and cilium.", engine
        )
    elif isinstance(templates, Unknown) or len(templates) > 1:
        yield Obstacle("The template decides, and the input does not show it.")
    else:
        template = templates[0]
        outside = template.data_source
        yield Candidate(
            f"build the cluster from a template with network_driver {engine}",
            Snippet("magnum/template.tf.j2", {"engine": engine}),
            (SetValue(template, ("network_driver",), engine),),
            engine,
            "cluster-replaced",
            "in a new template for this cluster" if outside else f"in {template.address}",
            steps=() if site.resource.exists is False else (_REBUILD,),
            rollback="Keep the old cluster until the new one works; no driver changes a cluster's CNI.",
        )
