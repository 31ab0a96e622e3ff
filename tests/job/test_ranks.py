"""The same bits on any number of ranks, and what a run says while it works."""

import os
import pty
import re

import numpy as np
import pytest

from harness import (assert_identical, assert_one_message, command_line, finish, marlik, run_job,
                     start, write_csv, write_hdf5)
from injection import OUTPUT, inject, write_job

ESTIMATORS = [{"method": "least_squares"}, {"method": "ridge", "ln_lambda": [-3, 0]},
              {"method": "lasso", "ln_lambda": [-2]}, {"method": "lms", "passes": 3}]


def noisy(rows, inputs):
    random = np.random.default_rng(rows)
    x = random.random((rows, inputs))
    return x, np.sin(6 * x).sum(axis=1) + 0.3 * random.standard_normal(rows)


def text_file():
    x, t = noisy(300, 2)
    columns = {"a": x[:, 0], "b": x[:, 1], "w": 1 + x[:, 0], "t": t}
    data = {"file": write_csv(columns), "target": "t", "inputs": ["a", "b"], "weights": "w",
            "test": write_csv({key: value[:50] + 0.01 for key, value in columns.items()}, "b.csv")}
    return {"data": data, "replicates": 70, "estimators": ESTIMATORS,
            "models": [{"family": "legendre", "degree": "0..4"},
                       {"family": "gaussian", "count": [3, 6]}]}


def long_file():
    x, t = noisy(150_000, 2)
    return {"data": {"file": write_hdf5({"x": x, "t": t}), "target": "/t", "inputs": ["/x"]},
            "replicates": 3, "models": [{"family": "legendre", "degree": "1..3"}]}


def many_inputs():
    x, t = noisy(100, 120)
    return {"data": {"file": write_hdf5({"x": x, "t": t}), "target": "/t", "inputs": ["/x"]},
            "replicates": 60, "models": [{"family": "linear"}], "estimators": ESTIMATORS[1:2]}


def generated():
    return {"data": {"generate": {"function": "sine", "rows": 25, "noise": 0.3}},
            "replicates": 150, "estimators": ESTIMATORS,
            "models": [{"family": "polynomial", "degree": "0..5"},
                       {"family": "gaussian", "count": [9, 30]}]}


def three_rows():
    """Also fewer tasks than ranks."""
    return {"data": {"file": write_csv({"x": [0, 1, 3], "t": [1, 2, 2.5]}), "target": "t"},
            "replicates": 0, "models": [{"family": "polynomial", "degree": 1}]}


@pytest.mark.parametrize("make", [text_file, long_file, many_inputs, generated, three_rows])
def test_any_number_of_ranks_gives_the_same_bits(make):
    config = make()
    alone = run_job(config)
    assert np.isfinite(alone["log_evidence"]).all()
    if config["replicates"]:
        evidence = alone["replicate_log_evidence"][-1]
        assert len(set(evidence)) == len(evidence)
    for ranks in 1, 2, 3, 7:
        shared = run_job(config, ranks=ranks)
        assert_identical(alone, shared)
        assert shared.process.stderr.count("Fitting") == 1
        assert shared.process.stdout.count(alone.best) == alone.process.stdout.count(alone.best)


def test_messages_in_many_chunks_change_nothing():
    config = text_file()
    assert_identical(run_job(config), run_job(config, ranks=3, env={"MARLIK_MESSAGE_BYTES": 1001}))


def test_a_long_task_on_rank_0_does_not_starve_the_others():
    """Rank 0 never ends its first task, and the other rank does what does not depend on it."""
    job = write_job()
    process = start(command_line(*job, ranks=2), env=inject("stall", 1, rank=0))
    line = next(line for line in process.stderr if "% done" in line)
    process.terminate()
    finish(process, code=None)
    assert int(line.split("%")[0]) >= 30


@pytest.mark.parametrize("rank", [0, 2])
def test_an_error_on_one_rank_is_one_message(rank):
    process = marlik(*write_job(), ranks=3, code=1, env=inject("no_memory", 2, rank, task_ms=5))
    message = assert_one_message(process, "memory", code=1)
    assert ("on rank 2" in message) == (rank == 2)
    assert not OUTPUT.exists()


def test_a_bad_command_line_is_one_message_from_all_ranks():
    assert_one_message(marlik("run", "--overwirte", ranks=3, code=2, env=inject()), "--overwirte")


def test_a_log_gets_plain_lines_and_ends_with_the_timings():
    job = write_job()
    log = marlik(*job, env=inject(task_ms=100)).stderr
    assert re.search(r"^\d+% done after \d+ s, about \d+ s left$", log, re.MULTILINE)
    assert log.isascii() and log.replace("\n", "").isprintable()
    times = re.search(r"after (\S+) s.\nSeconds: reading (\S+), computing (\S+), waiting (\S+), "
                      r"writing (\S+), checkpoints \S+ Load imbalance: 0%\.\n$", log)
    total, *parts = map(float, times.groups())
    assert 2 < parts[1] <= sum(parts) <= total + 0.03

    quiet = marlik(*job, "--overwrite", "--quiet")
    assert quiet.stderr == "" and "gaussian" in quiet.stdout


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_terminal_gets_a_bar(ranks):
    ours, theirs = pty.openpty()
    marlik(*write_job(), ranks=ranks, stderr=theirs, env={**inject(task_ms=30), "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):  # how a terminal ends
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    unwrapped = rb"\x1b\[\?7l\r\[#+\.+\] +\d+%, about \d+ s left\x1b\[K\x1b\[\?7h"
    assert re.search(unwrapped, shown)
    assert b"\r\x1b[K\r\nWrote" in shown
