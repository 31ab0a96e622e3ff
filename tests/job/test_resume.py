"""Stops, kills and faults of the disk lose nothing, and no job harms another's files."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from signal import SIGCONT, SIGINT, SIGKILL, SIGSTOP, SIGTERM, SIGUSR1

import pytest

from harness import (ROOT, assert_identical, assert_one_message, command_line, execute, finish,
                     marlik, refused, start, write_hdf5)
from injection import (CHECKPOINT, OUTPUT, assert_finished, inject, tasks_found, undisturbed,
                       wait_for, write_job)
from old_checkpoint import DIGEST, REFIT, SCORE, record_ends, record_stages

EVERY_TASK = ("--set", "resources.checkpoint_every=1e-6")


def stop_midway(job):
    return marlik(*job, code=75, env=inject(SIGUSR1, 10, task_ms=5))


def test_a_job_resumes_on_other_numbers_of_ranks():
    job, found = write_job(), []
    for ranks, rank, signal in (2, 1, SIGUSR1), (3, 0, SIGTERM), (None, 0, SIGINT):
        process = marlik(*job, ranks=ranks, code=75, env=inject(signal, 2, rank, task_ms=20))
        assert_one_message(process, signal.name, "same command", code=75)
        assert not OUTPUT.exists() and not process.stdout
        found.append(tasks_found(process))
    found.append(tasks_found(marlik(*job, ranks=7)))
    assert 0 == found[0] < found[1] < found[2] < found[3]
    assert_finished(undisturbed())


@pytest.mark.parametrize("stalled_rank", [0, 1])
def test_usr1_twice_does_not_wait_for_a_long_task(stalled_rank):
    job = write_job()
    process = start(command_line(*job, ranks=2), env=inject("stall", 3, stalled_rank, task_ms=5))
    wait_for(Path("stalled").exists)
    process.send_signal(SIGUSR1)
    process.send_signal(SIGUSR1)
    assert_one_message(finish(process, 75), "SIGUSR1", code=75)
    assert tasks_found(marlik(*job)) >= 2
    assert_finished(undisturbed())


def test_term_to_mpirun_saves_before_the_kill():
    job = write_job()
    env = {**inject("stall", 3, 0, task_ms=5), "OMPI_MCA_odls_base_sigkill_timeout": 1}
    process = start(command_line(*job, ranks=2), env=env)
    wait_for(Path("stalled").exists)
    process.terminate()
    finish(process, code=None)
    assert tasks_found(marlik(*job)) >= 2
    assert_finished(undisturbed())


def test_a_group_that_is_stopped_resumes():
    job = write_job(resources={"group_size": 2})
    process = marlik(*job, ranks=2, code=75, env=inject(SIGUSR1, 3, 1, task_ms=5))
    assert_one_message(process, "SIGUSR1", code=75)
    assert tasks_found(marlik(*job, ranks=2)) >= 1
    marlik("run", "job.yaml", "-o", "whole.h5", ranks=2)
    assert_finished("whole.h5")


def test_a_long_write_by_a_group_is_stopped_unless_it_is_all_that_the_run_does():
    job = write_job(resources={"group_size": 2}, replicates=0)
    process = start(command_line(*job, ranks=3), env=inject("stall", "rename"))
    wait_for(Path("stalled").exists)
    process.send_signal(SIGUSR1)
    assert_one_message(finish(process, 75), "SIGUSR1", "writing", "same command", code=75)
    assert "100% done" in marlik(*job, "--set", "resources.time_limit=1e-6", ranks=3).stderr
    marlik("run", "job.yaml", "-o", "whole.h5", ranks=3)
    assert_finished("whole.h5")


def test_signals_during_start_up_and_during_the_write():
    job = write_job()
    marlik(*job, code=75, env=inject(SIGTERM, "start"))
    assert not list(Path().glob("results*"))
    marlik(*job, code=75, env=inject(SIGUSR1, "start"))
    assert tasks_found(marlik(*job, env=inject(SIGUSR1, "rename"))) == 1
    assert_finished(undisturbed())


def test_every_run_makes_progress_under_any_time_limit():
    job = write_job(models=[{"family": "legendre", "degree": 2}], resources={"time_limit": 1e-6})
    for n_runs in range(20):
        process = marlik(*job, code=None)
        assert tasks_found(process) == n_runs
        if process.returncode == 0:
            break
        assert_one_message(process, "time limit", code=75)
    assert n_runs > 1
    write_job(models=[{"family": "legendre", "degree": 2}])
    assert_finished(undisturbed())


@pytest.mark.parametrize("moment", [10, "rename", "unlink"])
def test_a_kill_blocks_nothing_and_loses_little(moment):
    job = write_job()
    marlik(*job, *EVERY_TASK, code=-SIGKILL, env=inject(SIGKILL, moment, task_ms=5))
    again = marlik(*job)
    assert "already finished" in again.stderr if moment == "unlink" else tasks_found(again) > 1
    assert_finished(undisturbed())


def test_a_torn_tail_costs_only_the_tail():
    job = write_job()
    stop_midway(job)
    whole = CHECKPOINT.read_bytes()
    n_saved = tasks_found(marlik(*job))
    OUTPUT.unlink()
    CHECKPOINT.write_bytes(whole[:-3])
    process = marlik(*job)
    assert tasks_found(process) == n_saved - 1 and "torn" in process.stderr
    assert_finished(undisturbed())


@pytest.mark.parametrize("data", [
    {"file": "data.csv", "target": "t"},
    {"generate": {"function": "sine", "rows": 20, "noise": 0.3}}])
def test_weights_of_scored_replicates_are_not_saved_and_every_prefix_resumes(data):
    job = write_job(data=data, replicates=300, models=[{"family": "gaussian", "count": [3, 9]}],
                    estimators=[{"method": "ridge", "ln_lambda": 0}, {"method": "lms", "rate": 50}])
    marlik(*job, code=-SIGKILL, env=inject(SIGKILL, "rename", task_ms=200))
    saved, expected = CHECKPOINT.read_bytes(), undisturbed()
    stages = record_stages(saved)
    assert REFIT not in stages and stages.count(DIGEST) == 2
    assert stages.index(DIGEST) < len(stages) - 1 - stages[::-1].index(SCORE)  # it did not wait
    for end in record_ends(saved):
        CHECKPOINT.write_bytes(saved[:end])
        process = marlik(*job, env=inject(SIGKILL, 1) if end == len(saved) else None)
        assert "Not using" not in process.stderr
        assert_finished(expected)
        OUTPUT.unlink()


def test_a_finished_job_says_so_and_other_results_need_overwrite():
    job = write_job()
    first = marlik(*job)
    written = OUTPUT.read_bytes()
    again = marlik(*job, "--set", "resources.memory=3G", ranks=2)
    assert "already finished" in again.stderr and again.stdout == first.stdout
    for change in "seed=2", "output.keep_data=true", "output.keep_models=all":
        assert "--overwrite" in refused(*job, "--set", change)
    assert OUTPUT.read_bytes() == written
    assert "Fitting" in marlik(*job, "--overwrite").stderr


def test_the_checkpoint_of_another_job_is_kept_and_never_used():
    job = write_job()
    stop_midway(job)
    saved = CHECKPOINT.read_bytes()
    assert "another job" in refused(*job, "--set", "seed=2")
    with open("data.csv", "a") as data:
        data.write("0.5,0.25\n")
    assert "another job" in refused(*job)
    process = marlik(*job, "--overwrite", "--quiet")
    aside = Path(f"{CHECKPOINT}.1")
    assert aside.name in process.stderr and aside.read_bytes() == saved
    assert_identical(OUTPUT, undisturbed())


def test_a_checkpoint_serves_other_output_settings():
    job = write_job()
    stop_midway(job)
    write_job(output={"keep_models": "all", "keep_data": True})
    assert tasks_found(marlik(*job, "--overwrite")) > 1
    assert_finished(undisturbed())


@pytest.mark.parametrize("output, cause", [
    ("absent/results.h5", "No such file"), (".", "folder"), ("pipe", "not an ordinary file"),
    ("data.csv", "an input"), ("link.csv", "an input"), ("job.yaml", "an input"),
    ("loop", "symbolic links")])
def test_an_output_that_cannot_or_must_not_be_written_is_refused_first(output, cause):
    write_job()
    os.mkfifo("pipe")
    os.symlink("loop", "loop")
    os.link("data.csv", "link.csv")
    Path("data.csv").write_text("")  # so reading the rows first would give another message
    process = marlik("run", "job.yaml", "-o", output, "--overwrite", code=2)
    assert_one_message(process, cause)
    assert "Fitting" not in process.stderr


@pytest.mark.parametrize("output, cause", [
    ("job.yaml", "a config"), ("settings", "a config"), ("test.csv", "an input"),
    ("other.h5.checkpoint", "a checkpoint")])
def test_no_command_replaces_a_config_test_rows_or_a_checkpoint(output, cause):
    job = write_job(data={"file": "data.csv", "target": "t", "test": "test.csv"})
    shutil.copy("data.csv", "test.csv")
    shutil.copy("job.yaml", "settings")
    stop_midway((*job[:-1], "other.h5"))
    marlik(*job)
    before = Path(output).read_bytes()
    for command in (["predict", OUTPUT, "data.csv"], ["kernel", OUTPUT, "data.csv", "--at", "0.5"],
                    ["update", OUTPUT, "data.csv", "--overwrite"], [*job[:2], "--overwrite"]):
        message = refused(*command, "-o", output)
        assert cause in message or (command[0] == "run" and "an input" in message)
        assert Path(output).read_bytes() == before
    for _ in range(2):
        marlik("predict", OUTPUT, "data.csv", "-o", "predictions.csv")


def test_errors_in_reading_the_claim_are_retried_and_then_named():
    job = write_job()
    process = marlik(*job, *EVERY_TASK, code=1, env=inject(claim_errors=8))
    assert_one_message(process, "cannot read the claim", "Input/output", "same command", code=1)
    assert tasks_found(marlik(*job, *EVERY_TASK, env=inject(claim_errors=2))) > 0
    assert_finished(undisturbed())


def test_an_output_that_is_a_link_is_written_through_and_stays_private():
    job, real = write_job(), Path("scratch space/real.h5")
    real.parent.mkdir()
    OUTPUT.symlink_to("scratch space/next.h5")
    real.with_name("next.h5").symlink_to(real.name)
    stop_midway(job)
    assert tasks_found(marlik("run", "job.yaml", "-o", real)) > 0
    assert "already finished" in marlik(*job).stderr
    real.chmod(0o600)
    marlik("run", "job.yaml", "-o", "old.h5")
    for command in (*job, "--set", "seed=2"), ("update", "old.h5", "data.csv", "--again",
                                               "-o", OUTPUT):
        earlier = real.read_bytes()
        marlik(*command, "--overwrite")
        assert OUTPUT.is_symlink() and real.read_bytes() != earlier
        assert real.stat().st_mode & 0o777 == 0o600


def test_two_jobs_at_one_output_without_file_locks():
    write_hdf5({"x": [0.0, 1, 2, 3, 4, 5], "t": [1.0, 3, 2, 5, 4, 4]})
    job = write_job(data={"file": "data.h5", "target": "/t", "inputs": ["/x"]})
    first = start(command_line(*job), env=inject(SIGSTOP, 5, no_locks=1))
    try:
        os.waitid(os.P_PID, first.pid, os.WSTOPPED)
        message = refused(*job, "--set", "seed=2", "--overwrite", env=inject(no_locks=1))
        assert f"process {first.pid}" in message
    finally:
        first.send_signal(SIGCONT)
    finish(first)
    assert_finished(undisturbed())


def size_limit(n_bytes):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))


def test_a_failed_final_write_is_redone_without_computing():
    job = write_job(models=[{"family": "legendre", "degree": 2}], replicates=2)
    marlik(*job, "--set", "seed=2")
    earlier = OUTPUT.read_bytes()
    process = marlik(*job, "--overwrite", code=1, preexec_fn=size_limit(len(earlier) // 2))
    assert_one_message(process, "File too large", "same command", code=1)
    assert OUTPUT.read_bytes() == earlier
    marlik(*job, "--overwrite", env=inject(SIGKILL, 1))  # any task would be fatal
    assert_finished(undisturbed())


def test_a_full_disk_leaves_the_checkpoint_whole():
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace")
    os.mkdir("small")
    job = write_job()
    script = ('mount -t tmpfs -o size=32k tmpfs small || exit; "$@"; code=$?; '
              'cp small/* .; exit $code')
    command = command_line("run", "job.yaml", "-o", "small" / OUTPUT, *EVERY_TASK, ranks=2)
    process = execute(["unshare", "--mount", "sh", "-c", script, "sh", *command], code=1)
    assert_one_message(process, "checkpoint", "No space left", code=1)
    assert tasks_found(marlik(*job)) > 0
    assert_finished(undisturbed())


def test_kills_at_random_moments():
    report = execute([sys.executable, ROOT / "tests" / "bench" / "faults.py", "--kills", 5,
                      "--grid", "neighbours"]).stdout
    assert "5 kills, 0 wrong" in report
