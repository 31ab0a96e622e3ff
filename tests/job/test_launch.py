"""Launchers that do not suit, limits on address space, and ranks that disagree."""

import resource
from pathlib import Path

import pytest

from harness import (SANITIZED, Results, assert_one_message, command_line, finish, marlik, refused,
                     start)
from injection import OUTPUT, assert_finished, inject, undisturbed, write_job


def wide(count):
    """Least squares keeps a model with more functions than rows at its full size."""
    return dict(models=[{"family": "gaussian", "count": count}], replicates=0,
                estimators=[{"method": "least_squares"}])


@pytest.mark.parametrize("name, size, rank, others", [
    ("srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", {}),
    ("MPICH", "PMI_SIZE", "PMI_RANK", {"MPI_LOCALNRANKS": 2, "SLURM_STEP_NUM_TASKS": 1})])
def test_tasks_that_mpi_takes_for_separate_jobs_are_refused_once(name, size, rank, others):
    job = write_job()
    tasks = [start(command_line(*job), env={size: 2, rank: i, **others}) for i in range(2)]
    first, second = (finish(task, 2) for task in tasks)
    assert_one_message(first, name, "2 tasks")
    assert "marlik: " not in second.stderr and not list(Path().glob("results*"))


def test_one_rank_inside_a_step_of_srun_is_not_refused():
    job = write_job()
    marlik(*job, ranks=1, env={"SLURM_STEP_NUM_TASKS": 4})
    marlik(*job, env={"SLURM_STEP_NUM_TASKS": 4, "SLURM_PTY_PORT": 1})


def test_without_groups_a_job_asks_less_of_mpi():
    job, env = write_job(), {"MARLIK_GROUPS": "no"}
    assert "MARLIK_GROUPS" in refused(*job, "--set", "resources.group_size=2", ranks=2, env=env)
    marlik(*job, ranks=2, env=env)
    assert_finished(undisturbed())


def test_ranks_that_plan_differently_compute_nothing():
    job = write_job(**wide(3000), resources={"memory": "200M"})
    process = marlik(*job, ranks=4, code=1, env=inject(other_plan=1))
    assert_one_message(process, "ranks 0 and 1", "differently", code=1)
    assert not list(Path().glob("results*"))


def limited(*command, kind, kilobytes):
    limit = (1024 * kilobytes,) * 2
    return marlik(*command, code=None, timeout=60,
                  preexec_fn=lambda: resource.setrlimit(kind, limit))


@pytest.mark.skipif(SANITIZED, reason="the sanitizers map terabytes")
@pytest.mark.parametrize("kind, option", [(resource.RLIMIT_AS, "-v"), (resource.RLIMIT_DATA, "-d")])
def test_under_a_limit_on_address_space_a_command_runs_or_is_refused(kind, option):
    job, codes = write_job(), []
    expected = undisturbed()
    marlik(*job[:-1], "old.h5")
    for kilobytes in 200_000, 350_000, 450_000, 550_000, 650_000, 900_000:
        for command in (("plan", "job.yaml"),
                        ("update", "old.h5", "data.csv", "-o", "new.h5", "--again"), job):
            process = limited(*command, kind=kind, kilobytes=kilobytes)
            if process.returncode != 0:
                assert_one_message(process, f"ulimit {option}")
            Path("new.h5").unlink(missing_ok=True)
        codes.append(process.returncode)
        if process.returncode == 0:
            assert (Results(OUTPUT)["log_evidence"] == expected["log_evidence"]).all()
            OUTPUT.unlink()
    assert codes[0] == 2 and codes[-1] == 0

    job = write_job(**wide(8000))
    for command in ("plan", "job.yaml", "--ranks", 1), job:
        assert_one_message(limited(*command, kind=kind, kilobytes=900_000), "M = 8000",
                           f"ulimit {option}")
