"""The scripts in jobs/ under a real SLURM. Every path has a space in it."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import (MARLIK, ROOT, SANITIZED, Results, assert_identical, assert_one_message,
                     run_job, write_config, write_csv)
from injection import OUTPUT, assert_finished, inject, undisturbed, wait_for, write_job
from network import require
from private_slurm import private_slurm

LAUNCHERS = ["mpirun", "srun --mpi=pmix"]
TWO_NODES = ["--nodes=2", "--ntasks=3"]


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    if SANITIZED:
        pytest.skip("these test the scripts, and run in the plain build")
    require("slurmctld", "slurmd", "sbatch", "setpriv")
    with private_slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm


@pytest.fixture
def slurm(daemons, own_folder, monkeypatch):
    shutil.copytree(ROOT / "jobs", "my work/my jobs")
    monkeypatch.chdir("my work")
    Path("my jobs/marlik").symlink_to(MARLIK)
    yield daemons
    daemons.cancel_all()
    for log in sorted(Path().glob("*.out")):
        print(log, log.read_text())  # shown if the test has failed


def set_site(launcher="mpirun", env=None, more=""):
    """`env` is for the ranks alone."""
    settings = [f"{key}={value}" for key, value in (env or {}).items()]
    with open("my jobs/site.sh", "a") as site:
        site.write(f"program={shlex.quote(str(Path('my jobs/marlik').absolute()))}\n"
                   f"launcher=({launcher} env {shlex.join(settings)})\n{more}\n")


def log_of(job):
    return Path(f"marlik-{job}.out").read_text()


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_job_over_two_nodes(slurm, launcher):
    write_job()
    shutil.copy("job.yaml", "my job.yaml")
    set_site(launcher, more="partition=other account=physics modules=(one two)\n"
                            'module() { echo "module $*"; }')
    job = slurm.submit("my jobs/slurm.sh", *TWO_NODES, "my job.yaml", "-o", "my results.h5")
    expected = undisturbed()
    assert slurm.wait(job) == ["COMPLETED"]
    assert_identical("my results.h5", expected)
    assert Results("my results.h5").attrs["job_id"] == job
    assert "on 3 ranks" in log_of(job) and "module load one two" in log_of(job)
    assert [slurm.field(job, name) for name in ("NodeList", "Partition", "Account")] == \
        [["node[1-2]"], ["other"], ["physics"]]


def test_a_launcher_that_mpi_cannot_talk_to_is_named(slurm):
    job = write_job()
    process = slurm.run("srun", "--mpi=none", "--ntasks=2", MARLIK, *job, code=None,
                        env={"OMPI_MCA_orte_execute_quiet": 0})
    assert process.returncode != 0 and not list(Path().glob("results*"))
    # Open MPI 4 ends the process itself, with its own explanation.
    assert re.search('^marlik: .*srun|launched using "srun"', process.stderr, re.MULTILINE)


def test_memory_by_the_cpu_counts_every_rank_of_a_node(slurm):
    """SRUN_CPUS_PER_TASK makes srun do to mpirun's daemons what --cpus-per-task does in SLURM
    versions that pass it on: each node's ranks then see one CPU."""
    write_job(models=[{"family": "gaussian", "count": 20000}], resources={"group_size": 1},
              estimators=[{"method": "least_squares"}])  # which needs all M functions
    set_site("env SRUN_CPUS_PER_TASK=1 mpirun")
    job = slurm.submit("my jobs/slurm.sh", "--ntasks=6", "--mem-per-cpu=300M", "job.yaml")
    assert slurm.wait(job) == ["FAILED"]
    assert "share of its node is 315 MB" in log_of(job)


def submit_stalled(slurm, launcher):
    """A job whose rank 0 never ends its third task, and is given straight to sbatch."""
    write_job()
    set_site(launcher, inject("stall", 3, rank=0, task_ms=20))
    job = slurm.submit("sbatch", *TWO_NODES, "my jobs/slurm.sh", "job.yaml")
    wait_for(lambda: Path("stalled").exists() or slurm.is_gone(), pause=0.2)
    set_site(launcher)
    return job


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_signalled_job_requeues_and_ends_with_the_same_numbers(slurm, launcher):
    job = submit_stalled(slurm, launcher)
    slurm.run("scancel", "--batch", "--signal=USR1", job)  # what --signal=B:USR1 does
    expected = undisturbed()
    wait_for(lambda: slurm.field(job, "JobState")[0] not in ("RUNNING", "COMPLETING"), pause=0.2)
    assert slurm.field(job, "Restarts") == ["1"] and not OUTPUT.exists()
    # It would wait two minutes. In the second in which it ended, its nodes would still refuse it.
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now+2")
    assert slurm.wait(job) == ["COMPLETED"]
    assert re.search(r"stopped by SIGUSR1.*Requeueing.*Resuming from", log_of(job), re.DOTALL)
    assert_finished(expected)


def test_a_cancelled_job_saves_and_stays_cancelled(slurm):
    job = submit_stalled(slurm, "srun --mpi=pmix")
    slurm.run("scancel", job)
    assert slurm.wait(job) == ["CANCELLED"]
    assert "stopped by SIGTERM" in log_of(job) and "Requeueing" not in log_of(job)
    assert Path(f"{OUTPUT}.checkpoint").stat().st_size > 0


def test_a_job_that_fails_is_not_requeued(slurm):
    write_job(replicates="many")
    set_site()
    job = slurm.submit("my jobs/slurm.sh", "--ntasks=1", "job.yaml")
    assert slurm.wait(job) == ["FAILED"] and slurm.field(job, "ExitCode") == ["2:0"]
    assert "replicates" in log_of(job)


def test_arrays_over_targets_and_files(slurm):
    random = np.random.default_rng(1)
    targets, files = ["t", "Tom's #1: m/s"], ["site a.csv", "far/site a.csv"]
    Path("far").mkdir()
    for path in ["data.csv", *files]:
        write_csv({name: random.random(30) for name in ["x", *targets]}, path)
    config = {"data": {"file": "data.csv", "target": "t", "inputs": ["x"]}, "replicates": 5,
              "models": [{"family": "legendre", "degree": "1..3"}]}
    write_config(config, "my job.yaml")
    set_site()
    jobs = [slurm.submit("my jobs/array.sh", "--ntasks=1", "my job.yaml", *items, "--set", "seed=7")
            for items in (["--targets", *targets, "--set", "data.inputs=null"],
                          ["--files", *files])]
    changes = {"t": {}, "Tom's #1: m_s": {"target": targets[1]}, "site a": {"file": files[0]},
               "far_site a": {"file": files[1]}}
    expected = {name: run_job({**config, "data": {**config["data"], **change}, "seed": 7})
                for name, change in changes.items()}
    assert [slurm.wait(job) for job in jobs] == [["COMPLETED"] * 2] * 2
    for name, results in expected.items():
        assert_identical(f"my job-{name}.h5", results)

    for items, cause in (["a/b", "a_b"], "both write"), (["t", "-o", "one.h5"], "own output"):
        refusal = slurm.run("my jobs/array.sh", "my job.yaml", "--targets", *items, code=2)
        assert_one_message(refusal, cause)


def in_shell_of_srun(slurm, line):
    """What a user sees who types the line after `srun --pty`, whose other task ends at once."""
    shell = ["srun", "--pty", "--ntasks=2", "--nodes=1", "sh", "-c", f"test -t 0 || exit 0; {line}"]
    terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
    return slurm.run(sys.executable, "-c", terminal, *shell, input="").stdout


def test_a_job_typed_into_the_shell_of_srun_runs_alone(slurm):
    job = shlex.join(map(str, [MARLIK, *write_job()]))
    assert "on 1 rank" in in_shell_of_srun(slurm, job)
    assert_finished(undisturbed())


def test_an_srun_inside_that_shell_is_still_checked(slurm):
    """Without the number of its step, Open MPI starts each task alone, as other MPIs do."""
    job = shlex.join(map(str, [MARLIK, *write_job()]))
    seen = in_shell_of_srun(slurm, f"srun --overlap --ntasks=2 env -u SLURM_STEP_ID {job}")
    assert seen.count("srun started 2 tasks") == 1 and not list(Path().glob("results*"))


PYTHON_TASK = """
import os, marlik, pandas
task = os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("SLURM_PROCID", "0")
for ranks in 1, 2:
    slope = ranks + 10 * int(task)
    rows = pandas.DataFrame({"x": range(9), "y": [slope * x + x % 2 / 100 for x in range(9)]})
    study = marlik.run(rows, "y", ranks=ranks, output=f"{task}.h5", overwrite=True, replicates=0,
                       models=[{"family": "linear"}], effects=False)
    assert abs(study.predict([1])["mean"][0] - slope) < 0.1
"""


@pytest.mark.parametrize("launcher, n_tasks", [
    ("srun --ntasks=2 --nodes=2", 2), ("srun --ntasks=2 --mpi=pmix", 2),
    ("salloc --ntasks=2 --nodes=2 mpirun", 2), ("salloc --ntasks=2 --nodes=2", 1)])
def test_each_python_under_a_launcher_runs_a_local_job_of_its_own(slurm, launcher, n_tasks):
    process = slurm.run(*launcher.split(), sys.executable, "-c", PYTHON_TASK, timeout=120,
                        env={"PYTHONPATH": ROOT / "src" / "python"})
    assert process.stderr.count("on 1 rank.") == process.stderr.count("on 2 ranks.") == n_tasks
    assert [Results(f"{task}.h5").attrs["ranks"] for task in range(n_tasks)] == [2] * n_tasks
