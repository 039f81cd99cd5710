"""Running the command in this process, as a user would from a shell."""

import contextlib
import io
import json
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from preflight.cli.main import main

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"
SECRET = "PREFLIGHT-CANARY-SECRET"


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def report(self):
        assert self.status != 2, self.err
        return json.loads(self.out)

    @property
    def verdicts(self):
        return [cluster["verdict"] for cluster in self.report["clusters"]]

    @property
    def rules(self):
        return [finding["rule"] for finding in self.report["findings"]]

    def finding(self, rule):
        return next(finding for finding in self.report["findings"] if finding["rule"] == rule)


def preflight(*args, cwd=None, stdin=b""):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
    source = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin))
    with (
        contextlib.chdir(cwd or Path.cwd()),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.object(sys, "stdin", source),
    ):
        status = main([str(arg) for arg in args])
    run = Run(status, *(_text(stream) for stream in (out, err)))
    assert SECRET not in run.out + run.err
    assert "internal error" not in run.err, run.err
    return run


def check(*args, cwd=None, stdin=b""):
    return preflight("check", *args, "--format", "json", cwd=cwd, stdin=stdin)


def write(folder, files):
    """Write {relative path: text, bytes or JSON data} and return the folder."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | list):
            content = json.dumps(content, indent=2) + "\n"
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return folder


def _text(stream):
    stream.flush()
    return stream.buffer.getvalue().decode(errors="surrogateescape")
