"""Every rule's name, default severity and manual page."""

from __future__ import annotations

import os
from typing import Any

from msgspec import Struct

from preflight.model.findings import Finding, Severity


class Rule(Struct, frozen=True):
    severity: Severity
    summary: str


RULES: dict[str, Rule] = {
    "not-enforced": Rule("error", "Nothing on the cluster enforces NetworkPolicy"),
    "nodes-not-enforced": Rule("error", "Some nodes are outside the policy engine"),
    "enforcement-removed": Rule("error", "The plan takes enforcement off an existing cluster"),
    "invalid-network-config": Rule("error", "The platform refuses the combination or the change"),
    "enforcement-unknown": Rule("error", "The input cannot tell whether policies are enforced"),
    "input-incomplete": Rule("warning", "Part of the input could not be seen"),
    "disruptive-change": Rule("warning", "A network change replaces the cluster or its nodes"),
    "engine-retiring": Rule("warning", "The engine's end of support is announced or past"),
    "engine-limit": Rule("warning", "The cluster can outgrow the engine, or two engines would run"),
    "platform-retired": Rule("note", "The end of the platform or its network plugin is announced"),
    "invalid-policy": Rule("error", "The API server or the platform rejects the policy"),
    "field-dropped": Rule("error", "The API server drops a field of the policy"),
    "policy-api-unavailable": Rule("error", "The policy's group, version or kind is not served"),
    "unsupported-feature": Rule("error", "The engine ignores or mis-enforces part of the policy"),
    "unstable-namespace-label": Rule("error", "A selector relies on a label that may not be there"),
    "dns-blocked": Rule("warning", "The policies leave pods without the cluster's resolver"),
    "rules-ignored": Rule("warning", "Rules are written for a direction that policyTypes omits"),
    "policy-overridden": Rule("warning", "An allow-all voids the policy"),
    "kind-collision": Rule("warning", "The deploy tool confuses two kinds of the same name"),
    "policy-after-workload": Rule("warning", "Pods start before the policy that protects them"),
    "selects-nothing": Rule("warning", "A selector matches no workload in the input"),
    "service-port": Rule("warning", "A rule names the Service's port, not the container's"),
    "host-network": Rule("warning", "A selector relies on a hostNetwork pod"),
    "metadata-blocked": Rule("warning", "Egress rules cut a pod off from its workload identity"),
    "split-peer": Rule("note", "Two peers (either) stand where one (both) looks meant"),
    "waiver-expired": Rule("warning", "A waiver is past its date and no longer applies"),
    "waiver-unused": Rule("note", "A waiver matches no finding"),
}


def finding(rule: str, subject: str, message: str, **fields: Any) -> Finding:
    """A finding at the rule's own severity, unless `severity` says otherwise."""
    fields.setdefault("severity", RULES[rule].severity)
    return Finding(rule=rule, subject=subject, message=message, **fields)


def page(rule: str) -> str:
    """The rule's manual in Markdown. It has no heading: each reader adds its own."""
    path = os.path.join(os.path.dirname(__file__), "pages", f"{rule}.md")
    with open(path, encoding="utf-8") as stream:
        return stream.read()
