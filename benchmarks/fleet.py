"""`preflight live eks` on a large fleet: its default concurrency against one call at a time."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.cloud import isolated
from support.cloud_aws import ON, Eks


class Result(NamedTuple):
    clusters: int
    calls: int
    # Whole-process seconds.
    concurrent: float
    serial: float

    @property
    def speedup(self) -> float:
        return self.serial / self.concurrent


def measure(clusters: int = 500, delay: float = 0.05) -> Result:
    """A stand-in on loopback takes `delay` seconds a call. Half of the clusters need a fix."""
    with tempfile.TemporaryDirectory() as home, Eks() as eks, isolated(eks.environ, Path(home)):
        eks.delay, eks.page_size = delay, 100
        for number in range(clusters):
            eks.add(f"cluster-{number}", ON if number % 2 else None)
        concurrent = _timed(clusters)
        calls = len(eks.requests)
        return Result(clusters, calls, concurrent, _timed(clusters, "--jobs=1"))


def _timed(clusters: int, *flags: str) -> float:
    command = [sys.executable, "-m", "preflight", "live", "eks", "--no-config", "--format=json"]
    start = time.perf_counter()
    run = subprocess.run([*command, *flags], stdout=subprocess.PIPE)
    seconds = time.perf_counter() - start
    verdicts = [cluster["verdict"] for cluster in json.loads(run.stdout)["clusters"]]
    if len(verdicts) != clusters or "unknown" in verdicts:
        raise RuntimeError("the run did not read every cluster")
    return seconds


if __name__ == "__main__":
    result = measure(*map(int, sys.argv[1:2]))
    print(
        f"{result.clusters} clusters, {result.calls} calls: {result.concurrent:.1f} s, against "
        f"{result.serial:.1f} s one after another ({result.speedup:.1f} times as fast)"
    )
