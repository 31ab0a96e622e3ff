"""`marlik plan` bounds the memory that a job really takes, and closely: see docs/scaling.md."""

import re
import sys

import numpy as np
import pytest

from bases import family
from harness import SANITIZED, command_line, execute, marlik, write_config, write_hdf5

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizers take memory of their own")

# A child's peak starts from its parent's memory, so the parent is a small process of its own.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"""


def file_of(rows, inputs):
    random = np.random.default_rng(0)
    x = random.random((rows, inputs), "f4")
    t = np.sin(6 * x).sum(axis=1) + random.standard_normal(rows, "f4")
    return {"file": write_hdf5({"x": x, "t": t}), "target": "/t", "inputs": ["/x"]}


def planned_and_peak(config, ranks):
    """In MB, for the rank that takes most."""
    path = write_config({"replicates": 0, **config})
    plan = marlik("plan", path, "--ranks", ranks).stdout
    peak = execute([sys.executable, "-c", MEASURE, *command_line("run", path, ranks=ranks)]).stdout
    return float(re.search(r"^memory +(\S+) MB", plan, re.MULTILINE)[1]), float(peak)


@pytest.mark.parametrize("ranks, rows, config", [
    (1, 100, {"models": [family("gaussian", 1000)]}),
    (2, 100, {"models": [family("gaussian", 2300)], "resources": {"group_size": 2}}),
    (1, 30, {"models": [family("legendre", [2, 3])], "replicates": 30_000,
             "estimators": [{"method": "ridge", "ln_lambda": list(range(-20, 20))}]})],
    ids=["wide", "group", "replicates"])
def test_a_large_job_is_planned_closely(ranks, rows, config):
    planned, peak = planned_and_peak({"data": file_of(rows, 2), **config}, ranks)
    assert 150 < peak <= planned <= 1.5 * peak


@pytest.mark.parametrize("rows, inputs, model", [
    (900, 2, {"family": "gp"}),
    (2000, 2, {"family": "gp", "centres": 600, "smoothness": 1.5}),
    (400_000, 3, {"family": "gp", "neighbours": 20}),
    (1500, 2, family("gaussian", 350, shrinkage="relevance")),
    (200, 6, family("legendre", 9, shrinkage="relevance")),
    (150, 6, family("legendre", 9, shrinkage="sparse")),
    (500, 2, family("gaussian", 5000))],
    ids=["process", "centres", "neighbours", "relevance", "relevance among rows", "sparse", "span"])
def test_the_plan_bounds_every_route_with_its_folds_calibration_and_effects(rows, inputs, model):
    config = {"data": file_of(rows, inputs), "models": [model], "replicates": 1, "folds": 2}
    planned, peak = planned_and_peak(config, 1)
    assert 55 < peak <= planned <= 2 * peak, "the program alone takes about 40 MB"


def test_long_data_is_never_held_whole():
    """The rows would take 144 MB."""
    config = {"data": file_of(6_000_000, 2), "models": [family("legendre", 2)], "replicates": 3}
    planned, peak = planned_and_peak(config, 2)
    assert peak <= planned < 144
