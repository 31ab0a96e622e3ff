"""A small job with many tasks, and the means to disturb it at exact moments (see inject.c)."""

import os
import re
import time
from pathlib import Path

import numpy as np

from harness import (BUILD, SANITIZER_SETTINGS, TIMEOUT, Results, assert_identical,
                     marlik, write_config, write_csv)

OUTPUT = Path("results.h5")
CHECKPOINT = Path("results.h5.checkpoint")


def inject(action=None, at=None, rank=None, task_ms=None, **faults):
    """The environment for a run in which `action`, such as a signal, happens `at` a moment."""
    action = action if action is None or isinstance(action, str) else int(action)
    settings = dict(INJECT=action and f"{action}:{at}", INJECT_RANK=rank, INJECT_TASK_MS=task_ms,
                    **{f"INJECT_{name.upper()}": value for name, value in faults.items()},
                    LD_PRELOAD=BUILD / "tests" / "libinject.so",
                    ASAN_OPTIONS=SANITIZER_SETTINGS["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
                    OMPI_MCA_odls_base_sigkill_timeout=0)
    return {key: value for key, value in settings.items() if value is not None}


def write_job(**changes):
    """Writes job.yaml and its data, and returns the arguments that run it into OUTPUT."""
    random = np.random.default_rng(5)
    x = random.random(60)
    write_csv({"x": x, "t": np.sin(6 * x) + 0.2 * random.standard_normal(60)})
    config = {"data": {"file": "data.csv", "target": "t"}, "replicates": 20,
              "models": [{"family": "legendre", "degree": "1..5"},
                         {"family": "gaussian", "count": "3..8"}]}
    return "run", write_config({**config, **changes}), "-o", OUTPUT


def undisturbed():
    """The results of job.yaml, computed in one go and leaving no file."""
    marlik("run", "job.yaml", "-o", "undisturbed.h5")
    results = Results("undisturbed.h5")
    os.remove("undisturbed.h5")
    return results


def assert_finished(expected):
    assert_identical(OUTPUT, expected)
    assert list(Path().glob(f"{OUTPUT}*")) == [OUTPUT]


def tasks_found(process):
    """How many tasks a run says that it took from the checkpoint."""
    found = re.search(r"Resuming from .*: (\d+) tasks? found", process.stderr)
    return int(found[1]) if found else 0


def wait_for(condition, pause=0.01):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)
