"""The objects in CFCR's generated ops file, on the Kubernetes of the last kubo release."""

import pytest
import yaml
from support.apiserver import api_server
from support.cfcr import POD_SECURITY, with_ops
from support.cli import preflight

ACCOUNT = "system:serviceaccount:kube-system:policy-firewall"
FLAGS = (
    "--allow-privileged=true",
    "--authorization-mode=RBAC",
    "--enable-admission-plugins=PodSecurityPolicy",
    "--disable-admission-plugins=ServiceAccount",
)


@pytest.fixture
def objects(tmp_path):
    out = tmp_path / "firewall.yml"
    preflight("fix", *with_ops(tmp_path, POD_SECURITY), "--write", "--ops-out", out)
    return list(yaml.safe_load_all(yaml.safe_load(out.read_text())[-1]["value"]["value"]))


def test_the_objects_are_accepted_whole_and_the_account_may_watch_policies(objects, tmp_path):
    with api_server("1.17", tmp_path / "server", *FLAGS) as server:
        for document in objects:
            reply = server.create(document)
            assert reply.status == 201, reply.body
            assert holds(reply.body, document), "the server dropped a field"
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": objects[-1]["metadata"]}
        admitted = server.create({**pod, "spec": objects[-1]["spec"]["template"]["spec"]})
        assert admitted.status == 201, admitted.body
        assert admitted.body["metadata"]["annotations"]["kubernetes.io/psp"] == "policy-firewall"
        for group, resource, verb in (
            ("networking.k8s.io", "networkpolicies", "watch"),
            ("policy", "podsecuritypolicies", "use"),
        ):
            asked = {"group": group, "resource": resource, "verb": verb, "name": "policy-firewall"}
            review = {
                "apiVersion": "authorization.k8s.io/v1",
                "kind": "SubjectAccessReview",
                "metadata": {},
                "spec": {"user": ACCOUNT, "resourceAttributes": asked},
            }
            assert server.create(review).body["status"]["allowed"]


def test_the_daemon_set_is_refused_without_the_permission(objects, tmp_path):
    with api_server("1.17", tmp_path / "server", "--allow-privileged=false") as server:
        reply = server.create(objects[-1])
    assert (reply.status, "privileged" in reply.body["message"]) == (422, True)


def holds(stored, sent):
    if isinstance(sent, dict):
        return all(key in stored and holds(stored[key], item) for key, item in sent.items())
    if isinstance(sent, list):
        return len(stored) == len(sent) and all(map(holds, stored, sent))
    return stored == sent
