"""`marlik plan`, and jobs that cannot fit. The choice of groups is in unit/test_placement.c."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest

from bases import family
from harness import assert_identical, marlik, refused, run_job, write_config, write_hdf5
from injection import inject

FRIEDMAN = {"generate": {"function": "friedman", "rows": 2000, "noise": 1}}
MEGABYTES = {"kB": 1e-3, "MB": 1, "GB": 1e3, "TB": 1e6}


def job(count, **changes):
    return write_config({"data": FRIEDMAN, "models": [family("gaussian", [4, count])],
                         "replicates": 0, **changes})


def plan(*arguments, **options):
    """The lines of a plan, by their first word or #SBATCH option."""
    text = marlik("plan", *arguments, **options).stdout
    return dict(re.findall(r"^(?:#SBATCH )?([\w-]+)[ =]+(.+)$", text, re.MULTILINE))


def megabytes(text):
    return [float(number) * MEGABYTES[unit] for number, unit in re.findall(r"(\S+) (.B)", text)]


def allocation(mebibytes, cpus=None):
    if cpus:
        return {"SLURM_MEM_PER_CPU": mebibytes, "SLURM_CPUS_ON_NODE": cpus}
    return {"SLURM_MEM_PER_NODE": mebibytes}


def test_a_plan_describes_the_job_and_writes_nothing():
    lines = plan(job(9, replicates=50), "--ranks", 3)
    assert lines.items() >= {"rows": "2000", "inputs": "5", "models": "2, with M from 20 to 45",
                             "replicates": "50", "ranks": "3", "groups": "none"}.items()
    assert int(lines["tasks"].split(",")[0]) >= 8 and lines["time"].startswith("about ")
    assert lines["--ntasks"] == "3" and re.fullmatch(r"\d\d:\d\d:00", lines["--time"])
    assert [path.name for path in Path().iterdir()] == ["job.yaml"]


def test_a_job_of_terabytes_is_planned_without_its_matrices():
    lines = plan(job(100_000), "--ranks", 4096, "--set", "resources.memory=8G")
    size = int(re.match(r"1 of (\d+) ranks .* 1 model with M of 500000", lines["groups"])[1])
    needed, allowed = megabytes(lines["memory"])
    assert 8 * 500_000 ** 2 / size / 1e6 < needed <= allowed


@pytest.mark.parametrize("count, ranks", [(9, 1), (1200, 1), (1200, 16)])
def test_the_job_fits_the_allocation_that_its_plan_asks_for(count, ranks):
    first = plan(job(count), "--ranks", ranks, "--set", "resources.memory=2G")
    asked = first["--mem-per-cpu"]
    second = plan("job.yaml", "--ranks", ranks, "--set", f"resources.memory={asked}")
    assert second["groups"] == first["groups"]
    needed, allowed = megabytes(second["memory"])
    assert needed <= allowed <= 1.1 * needed + 55


def test_auto_is_a_share_of_the_slurm_allocation():
    lines = plan(job(9), "--ranks", 1, env=allocation(250, cpus=2))
    assert "of 525 MB allowed by the SLURM allocation" in lines["memory"]
    message = refused("run", job(1200), ranks=3, env=allocation(600))
    assert "on 3 ranks" in message and "210 MB" in message


@pytest.mark.parametrize("changes, words", [
    ({}, r"job.yaml:2: .*gaussian_4000 \(M = 20000\), .* needs \S+ GB .* fit on \d+ ranks"),
    ({"estimators": [{"method": "lasso", "ln_lambda": 0}]}, "needs .* lasso cannot share a model"),
    ({"estimators": [{"method": "lq", "q": 1.5, "ln_lambda": 0}], "resources": {"group_size": 2}},
     r"job.yaml:\d: lq cannot run on a group"),
    ({"resources": {"group_size": 3}}, "group_size is 3, but the job has only 2 ranks"),
    ({"replicates": 1_000_000}, "of that is results, so use fewer")])
def test_run_and_plan_refuse_a_job_that_cannot_fit(changes, words):
    arguments = job(4000, **changes), "--set", "resources.memory=500M"
    message = refused("run", *arguments, ranks=2)
    assert re.search(words, message)
    assert refused("plan", *arguments, "--ranks", 2) == message
    assert [path.name for path in Path().iterdir()] == ["job.yaml"]


@pytest.mark.parametrize("ranks", ["0", "two", "1e9"])
def test_a_bad_number_of_ranks(ranks):
    assert "--ranks" in refused("plan", job(9), "--ranks", ranks)


def test_held_rows_count_once_a_node_and_the_least_memory_gives_the_same_bits():
    """The rows take 64 MB, which three ranks could not each have in this allocation."""
    random = np.random.default_rng(0)
    x = random.integers(-100, 100, (80_000, 99), dtype="i1")
    config = {"data": {"file": write_hdf5({"x": x, "t": x[:, 0] + random.normal(size=len(x))}),
                       "target": "/t", "inputs": ["/x"]},
              "models": [family("linear", [1, 3]), family("linear", 2, raw=True)], "replicates": 3}
    message = refused("plan", write_config(config), "--ranks", 3, "--set", "resources.memory=1M")
    needed = megabytes(message)[0]
    assert needed > 64
    tight = run_job(config, ranks=3, env=allocation(int((3 * needed - 100) / 1.048576)))
    assert_identical(tight, run_job(config, name="roomy"))


@pytest.mark.parametrize("rows, inputs, changes", [
    (3000, 2, {"models": [family("legendre", range(1, 25))], "replicates": 30}),
    (3000, 2, {"models": [{"family": "gp", "centres": 600}], "replicates": 3}),
    (40_000, 2, {"models": [{"family": "gp", "neighbours": 10}], "replicates": 2, "folds": 0}),
    (60, 2500, {"models": [{"family": "linear"}]}),
    (60, 6, {"models": [family("legendre", 6, shrinkage="relevance")], "folds": 2}),
    (40_000, 1, {"models": [{"family": "linear"}], "replicates": 300}),
    (1, 1, {"data": {"generate": {"function": "sine", "rows": 2000}}, "replicates": 200,
            "models": [family("legendre", 3)],
            "estimators": [{"method": "ridge", "ln_lambda": list(range(-20, 5))}]})],
    ids=["ladder", "centres", "neighbours", "span", "relevance among rows", "counts", "generated"])
def test_the_plan_bounds_the_disk_when_the_results_and_the_checkpoint_are_both_whole(
        rows, inputs, changes):
    random = np.random.default_rng(0)
    x = random.random((rows, inputs))
    file = write_hdf5({"x": x, "t": x[:, 0] + 0.1 * random.standard_normal(rows)})
    path = write_config({"data": {"file": file, "target": "/t", "inputs": ["/x"]},
                         "replicates": 0, "effects": False,
                         "resources": {"checkpoint_every": 0.001},
                         "output": {"keep_models": "all", "keep_data": True}, **changes})
    planned = megabytes(plan(path)["disk"])[0]
    marlik("run", path, env=inject(signal.SIGKILL, "unlink"), code=-signal.SIGKILL)
    assert Path("results.h5.checkpoint").exists()
    used = sum(file.stat().st_size for file in Path().glob("results*")) / 1e6
    assert used <= planned
    # A relevance prior that removes a term gets matrices over all the terms. This one removes none.
    assert planned <= 4 * used or "relevance" in str(changes)


def test_more_rows_make_more_ranks_useful():
    def useful(rows):
        data = {"generate": {**FRIEDMAN["generate"], "rows": rows}}
        return int(plan(job(9, data=data, replicates=200))["useful"].split()[2])
    assert useful(50) <= 2 and useful(50) < useful(50_000) < useful(5_000_000)
