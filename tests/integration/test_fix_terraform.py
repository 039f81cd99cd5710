"""`preflight fix --write` on source, proved by the real Terraform and providers."""

import re
import shutil

import pytest
from support.cli import CASES, check, preflight, write
from support.hcl_edit_cases import CASES as EDITS
from support.hcl_edits import alternatives
from support.terraform import offline_terraform

SOURCES = [
    ("plan-aks-no-network-profile/src", "azurerm"),
    ("plan-aks-fleet-dynamic-block/src", "azurerm"),
    ("aks-npm-windows-pool", "azurerm"),
    ("plan-eks-addons-other-module/src", "aws"),
    ("eks-two-clusters-one-enabled", "aws"),
    ("eks-auto-mode-default", "aws"),
    ("gke-addon-only", "google"),
    ("gke-dataplane-v2-with-calico", "google"),
    ("magnum-verdict-follows-template", "openstack"),
]


@pytest.fixture(scope="module")
def terraform(tmp_path_factory):
    with offline_terraform(tmp_path_factory.mktemp("terraform")) as found:
        found.environ["TF_VAR_windows_password"] = "Not-a-real-password-1"
        yield found


@pytest.mark.parametrize(("case", "provider"), SOURCES)
def test_the_plan_of_the_fixed_source_is_enforced(tmp_path, terraform, case, provider):
    folder = shutil.copytree(CASES / case, tmp_path / "root", copy_function=shutil.copyfile)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o700)
    for path in folder.rglob("*.tf"):
        # The cases' own provider blocks name a port on which nothing of ours listens.
        text = re.sub(r'(?ms)^provider "\w+" \{$.*?^\}\n', "", path.read_text())
        path.write_text(text)
    terraform.add_providers(folder, provider)
    terraform.run(folder, "fmt", "-recursive")
    assert set(check(folder).verdicts) != {"enforced"}

    run = preflight("fix", folder, "--write", "--allow-replace")
    assert run.status == 0, run.err

    terraform.run(folder, "fmt", "-recursive", "-check", "-diff")
    terraform.run(folder, "get")
    terraform.run(folder, "validate")
    assert set(check(terraform.plan(folder)).verdicts) == {"enforced"}
    assert preflight("fix", folder).out == ""


def test_every_alternative_is_as_terraform_would_format_it(tmp_path, terraform):
    results = tmp_path / "results"
    for number, (name, case) in enumerate(EDITS.items()):
        (scratch := tmp_path / str(number)).mkdir()
        if "not lined up" not in name:
            for choice, files in enumerate(alternatives(scratch, case)):
                write(results / f"{number}-{choice}", {k: v.encode() for k, v in files.items()})
    assert terraform.run(results, "fmt", "-recursive", "-check", "-diff").stdout == ""


FLEET = """
resource "aws_eks_cluster" "fleet" {
  REPEAT

  name     = "c${KEY}"
  role_arn = "arn:aws:iam::123456789012:role/eks"

  vpc_config {
    subnet_ids = ["subnet-1", "subnet-2"]
  }
}
"""


@pytest.mark.parametrize(
    ("repeat", "key"), [("count = 2", "count.index"), ('for_each = toset(["a", "b"])', "each.key")]
)
def test_one_add_on_block_serves_a_fleet(tmp_path, terraform, repeat, key):
    write(tmp_path, {"main.tf": FLEET.replace("REPEAT", repeat).replace("KEY", key)})
    terraform.add_providers(tmp_path, "aws")
    terraform.run(tmp_path, "fmt")
    assert preflight("fix", tmp_path, "--write").status == 0
    terraform.run(tmp_path, "fmt", "-check", "-diff", "main.tf")
    assert check(terraform.plan(tmp_path)).verdicts == ["enforced"] * 2


def test_the_provider_takes_an_added_dns_rule(tmp_path, terraform):
    policy = """
        resource "kubernetes_network_policy_v1" "deny" {
          metadata {
            name = "deny"
          }

          spec {
            pod_selector {}
            policy_types = ["Egress"]
          }
        }
    """
    write(tmp_path, {"main.tf": policy})
    terraform.add_providers(tmp_path, "kubernetes")
    assert "Wrote 1 file" in preflight("fix", tmp_path, "--write").err
    terraform.run(tmp_path, "fmt", "-check", "-diff", "main.tf")
    assert check(terraform.plan(tmp_path)).rules == []
