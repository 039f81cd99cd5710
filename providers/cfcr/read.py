"""The settings of a CFCR deployment, wherever its kubo release keeps them."""

from __future__ import annotations

from msgspec import Struct

from preflight.model.errors import InputError
from preflight.model.values import (
    Absent,
    Known,
    Unknown,
    Value,
    flag,
    is_map,
    known_elements,
    known_entries,
    known_text,
)
from preflight.model.versions import Version, VersionRange, parse_version
from preflight.platforms.facts import Facts

from .jobs import Job, placed_jobs

FACTS = Facts(__file__)
# The first releases called the API server's job kubernetes-api.
API_SERVERS = ("kube-apiserver", "kubernetes-api")
KUBELETS = ("kubelet", "kubelet-windows")


class Deployment(Struct, frozen=True):
    manifest: Value
    jobs: tuple[Job, ...]
    # Groups and jobs that variables hide.
    hidden: tuple[Unknown, ...]
    release: Value

    def running(self, *names: str) -> list[Job]:
        return [job for job in self.jobs if job.name in names and job.runs is not False]

    @property
    def api_servers(self) -> list[Job]:
        return self.running(*API_SERVERS) or [j for j in self.jobs if j.name in API_SERVERS]

    @property
    def workers(self) -> list[Job]:
        """The Linux kubelets. A cluster scaled to nothing is judged by the groups it would fill."""
        return self.running("kubelet") or [job for job in self.jobs if job.name == "kubelet"]

    @property
    def kubo(self) -> Version | None:
        """None for `latest` or a variable, and for the numbers of TKGI's own builds."""
        version = parse_version(known_text(self.release))
        last = parse_version(FACTS.get("kubernetes")["last_release"]) or ()
        # An unquoted 0.40 is the number 0.4, which names no release.
        return version if version and len(version) == 3 and version[:2] <= last else None

    def has(self, feature: str) -> bool:
        """With no version, `k8s-args` tells a late release from an early one."""
        since = parse_version(FACTS.get("since")[feature]) or ()
        if self.kubo is not None:
            return self.kubo >= since
        early = any(
            known_entries(job.properties).keys() & {"allow_privileged", "backend_port"}
            and "k8s-args" not in known_entries(job.properties)
            for job in self.api_servers
        )
        return not early or since < (parse_version(FACTS.get("since")["k8s-args"]) or ())

    def argument(self, job: Job, name: str, early_name: str = "") -> Value:
        """A flag of a Kubernetes program, or the property that early releases had for it."""
        if not self.has("k8s-args"):
            return job.properties.get(early_name or name)
        arguments = job.properties.get("k8s-args")
        found = arguments.get(name)
        # A key with no value becomes a bare flag.
        bare = isinstance(found, Absent) and name in known_entries(arguments)
        return Known(True, found.origin) if bare else found

    def api_argument(self, name: str, early_name: str = "") -> Value:
        return next((self.argument(job, name, early_name) for job in self.api_servers), Absent())

    def barring_privileged(self) -> list[tuple[Job, Value]]:
        """The jobs that refuse privileged pods or may, each with its setting."""
        if not self.has("allow_privileged"):
            return []
        late = self.has("k8s-args")
        barring = []
        for job in [*self.api_servers, *self.workers]:
            setting = self.argument(job, "allow-privileged", "allow_privileged")
            by_default = late and job.name == "kubelet" and isinstance(setting, Absent)
            if flag(setting) is not True and not by_default:
                barring.append((job, setting))
        return barring

    def enforces_pod_security(self) -> bool | Unknown:
        plugins = self.api_argument("enable-admission-plugins")
        items = known_elements(plugins) or [plugins]
        if any("PodSecurityPolicy" in (known_text(item) or "") for item in items):
            return True
        return next((item for item in items if isinstance(item, Unknown)), False)


def read(manifest: Value) -> Deployment:
    placed = list(placed_jobs(manifest))
    jobs = tuple(item for item in placed if isinstance(item, Job))
    hidden = tuple(item for item in placed if isinstance(item, Unknown))
    names = {job.name for job in jobs}
    missing = [wanted[0] for wanted in (API_SERVERS, KUBELETS) if names.isdisjoint(wanted)]
    if missing and not hidden:
        cause = (
            f"this BOSH manifest is not CFCR: no instance group has a {' or '.join(missing)} job"
        )
        raise InputError(manifest.origin.file, cause, "Name the manifest that deploys Kubernetes")
    releases = known_elements(manifest.get("releases"))
    kubo = next((item for item in releases if known_text(item.get("name")) == "kubo"), Absent())
    return Deployment(manifest, jobs, hidden, kubo.get("version"))


def kubernetes(deployment: Deployment) -> tuple[str | None, VersionRange]:
    rows = FACTS.get("kubernetes")["releases"]
    if (kubo := deployment.kubo) is not None:
        found = [name for since, name in rows if kubo >= (parse_version(since) or ())]
        if found:
            return found[-1], VersionRange.exactly(parse_version(found[-1]))
    late = any(is_map(job.properties.get("k8s-args")) for job in deployment.api_servers)
    public = known_text(deployment.release) == "latest" and not deployment.running("ncp")
    newest = (parse_version(rows[-1][1]) or ())[:2]
    return None, VersionRange((1, 11) if late else None, newest if public else None)
