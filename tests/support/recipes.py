"""Running the scripts of the CI recipes as their services would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from support.cli import CASES, ROOT

RECIPES = ROOT / "examples" / "pipelines"
INSTALLED = Path(sys.executable).parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PRODUCT = "preflight providers templates examples pyproject.toml README.md LICENSE action.yml"


def run(command, cwd, *, installed=True, **env):
    """With `installed` false, no preflight is on the PATH."""
    others = [d for d in os.environ["PATH"].split(os.pathsep) if not Path(d, "preflight").exists()]
    path = os.pathsep.join([str(INSTALLED), *others] if installed else others)
    env = {**os.environ, "PATH": path, **{name: str(value) for name, value in env.items()}}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)


def checkout(folder):
    """A copy of the product, since installing from a folder writes into it."""
    folder.mkdir(parents=True)
    for name in [*PRODUCT.split(), ".pre-commit-hooks.yaml"]:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def commit_all(folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


def action_step(step, workspace, temp, inputs, **env):
    """The finished process, and the step's outputs."""
    values = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
    for name, expression in step["env"].items():
        env[name] = values[re.fullmatch(r"\$\{\{ inputs\.([\w-]+) }}", expression)[1]]
    outputs = temp / "outputs"
    outputs.write_text("")
    env |= {"RUNNER_TEMP": temp, "GITHUB_OUTPUT": outputs, "GITHUB_STEP_SUMMARY": temp / "summary"}
    shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    done = run(shell, workspace, installed=False, **env)
    return done, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def concourse_task(work, *, installed=True, **params):
    """Expects the input `preflight` in `work`."""
    task = yaml.safe_load((RECIPES / "concourse" / "task.yml").read_text())
    assert params.keys() <= task["params"].keys()
    shutil.copytree(CASES / "cfcr-kube-router-firewall", work / "deployment")
    for output in task["outputs"]:
        (work / output["name"]).mkdir()
    return run([work / task["run"]["path"]], work, installed=installed, **task["params"] | params)
