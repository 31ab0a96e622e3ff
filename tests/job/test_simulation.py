"""The simulation behind docs/cluster.md runs the plan that marlik itself makes."""

import re
import sys
from pathlib import Path

import pytest

from harness import ROOT, marlik

sys.path.append(str(ROOT / "tests" / "bench"))
from simulate import SIMULATION, simulate, write_job  # noqa: E402


def test_every_planned_task_is_simulated_on_several_nodes():
    if not SIMULATION.exists():
        pytest.skip("this build has no simulation: it needs SimGrid, and no sanitizers")
    write_job(Path(), rows=3000, replicates=50, n_triples=10)
    run = simulate(Path(), 40)
    plan = marlik("plan", "job.yaml", "--ranks", 40, "--set", "resources.group_size=1").stdout
    assert run["tasks"] == int(re.search(r"^tasks +(\d+)", plan, re.MULTILINE)[1])
    assert 0 < run["task_seconds"] <= 40 * run["seconds"]
