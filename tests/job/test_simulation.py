"""The simulation behind docs/performance.md runs the plan that marlik itself makes."""

import json
import re
import sys
from pathlib import Path

import pytest

from harness import ROOT, marlik, write_config

sys.path.append(str(ROOT / "tests" / "bench"))
from simulate import SIMULATION, TARGET, simulate, write_subsets  # noqa: E402

pytestmark = pytest.mark.skipif(
    not SIMULATION.exists(),
    reason="this build has no simulation: it needs SimGrid, and no sanitizers")


def test_every_planned_task_is_simulated_on_several_nodes():
    write_subsets(Path(), "tall", rows=3000, replicates=50, n_subsets=10)
    config = json.loads(Path("job.yaml").read_text())
    write_config({**config, "output": {"keep_models": "all"}})  # so that every model is examined
    run = simulate(Path(), 40)
    plan = marlik("plan", "job.yaml", "--ranks", 40, "--set", "resources.group_size=1").stdout
    planned = re.search(r"^tasks +(\d+), and up to (\d+)", plan, re.MULTILINE)
    assert run["tasks"] == sum(map(int, planned.groups()))
    assert 0 < run["task_seconds"] <= 40 * run["seconds"]


def test_the_schedule_keeps_the_ranks_busy():
    """Time is simulated, so a busy machine lengthens the tasks and leaves this share alone."""
    write_subsets(Path(), "tall", rows=20_000, replicates=400, n_subsets=9)
    run = simulate(Path(), 8)
    assert TARGET <= run["task_seconds"] / (8 * run["seconds"]) <= 1
