#!/usr/bin/python3
"""The efficiency of marlik's planner and scheduler on a simulated cluster, under SimGrid's SMPI.

It needs the build of the tests (tests/run.sh). The jobs:

  triples   which three inputs matter: the grid of `tall` on 1.1 triples of columns for each rank
  concrete  the default grid on that table, with 2,000 replicates
  tiny      many tiny fits: the grid of `small` on each of 100 inputs, with 200 rows
  long      the grid of `tall` on ten triples, with 1e8 rows: 4.8 GB in the temporary folder
  rough     the default job on a million rows of a rough function of two inputs

The race is not simulated. For `rough` it is really run, on one rank, and that time is added.
Tasks: the first of each kind is really run, or ten for a tuned model, and its CPU time stands for
the rest, give or take 10%.
Rank 0: its real CPU time for preparing, planning, making inputs and merging is charged, and saving
the checkpoint at 500 MB/s. Reading the rows is not.
Network: nodes of 32 ranks, on a switch of 100 Gb/s with links of 1 µs.
Efficiency is the sum of the tasks' times over ranks x elapsed time.
"""

import argparse
import itertools
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple

import h5py
import numpy as np

from held_out import Bounded
from measure import MARLIK, hardware, print_table, write_workload
from speed import WORKLOADS
from speed_tuned import UCI

SIMULATION = MARLIK.parent / "tests" / "libsimulation.so"
RANKS_PER_NODE = 32
STOPPED = 75  # the exit code at a time limit
TARGET = 0.9  # for `triples`

# Nodes on a switch of 100 Gb/s. Ranks only sleep, so the speed of a node does not count.
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-{last}" speed="1Gf" core="{cores}"
           bw="100Gbps" lat="1us" loopback_bw="100Gbps" loopback_lat="0.3us"/>
</platform>
"""
SETTINGS = ["smpi/privatization:no", "smpi/simulate-computation:no", "smpi/grow-injected-times:no",
            "smpi/test:2e-6", "smpi/ois:0:2e-6:0", "smpi/or:0:2e-6:0", "smpi/wtime:0",
            "smpi/barrier:ompi_recursivedoubling"]  # the default takes minutes to simulate


def write_job(folder: Path, data: dict[str, Any], **settings: Any) -> None:
    (folder / "job.yaml").write_text(json.dumps({"data": data, **settings}))


def write_subsets(folder: Path, workload: str, rows: int, replicates: int, n_subsets: int) -> None:
    """A workload's grid on each of so many subsets of the columns."""
    size = WORKLOADS[workload].inputs
    n_inputs = next(n for n in itertools.count(size) if math.comb(n, size) >= n_subsets)
    subsets = itertools.combinations([f"x_{i + 1}" for i in range(n_inputs)], size)
    write_job(folder, write_workload(folder / "data.h5", rows, n_inputs), replicates=replicates,
              models=[{**entry, "inputs": subset} for subset in itertools.islice(subsets, n_subsets)
                      for entry in WORKLOADS[workload].models])


def write_rough(folder: Path) -> float:
    """Runs the job until its race is in a checkpoint, and returns the seconds that this took."""
    random = np.random.default_rng(1)
    x = random.random((1_000_000, 2))
    waves = 6 * random.standard_normal((200, 2)) * np.abs(random.standard_cauchy((200, 1)))
    truth = sum(np.cos(x @ wave + random.uniform(0, 2 * np.pi)) for wave in waves) / 10
    with h5py.File(folder / "data.h5", "w") as file:
        file.update(x=x, t=truth + 0.1 * random.standard_normal(len(x)))
    write_job(folder, {"file": "data.h5", "target": "/t", "inputs": ["/x"]})
    began = time.perf_counter()
    done = subprocess.run([MARLIK, "run", "job.yaml", "--set", "resources.time_limit=1"],
                          cwd=folder, capture_output=True, text=True)
    if done.returncode != STOPPED:
        raise SystemExit(f"marlik gave exit {done.returncode}:\n{done.stderr}")
    return time.perf_counter() - began


class Shape(NamedTuple):
    ranks: list[int]
    target: float
    write: Callable[[Path, int], float | None]  # the job for so many ranks; its race's seconds


SHAPES = {
    "triples": Shape([16, 128, 1024], TARGET, lambda folder, ranks: write_subsets(
        folder, "tall", 1_000_000, 2000, math.ceil(1.1 * ranks))),
    "concrete": Shape([128], 0.85, lambda folder, _: write_job(
        folder, {"file": str(UCI / "concrete.csv"), "target": "strength"}, replicates=2000)),
    "tiny": Shape([16, 1024], 0.8,
                  lambda folder, _: write_subsets(folder, "small", 200, 5000, 100)),
    "long": Shape([1024], 0.8, lambda folder, _: write_subsets(folder, "tall", 10 ** 8, 2000, 10)),
    "rough": Shape([128], 0, lambda folder, _: write_rough(folder)),
}


def blas_libraries() -> list[str]:
    """SimGrid loads GSL's slow CBLAS, which would stand in for these and lengthen every task."""
    linked = subprocess.run(["ldd", MARLIK], capture_output=True, text=True, check=True).stdout
    return re.findall(r"=> (\S*blas[^/\s]*) ", linked)


def simulate(folder: Path, ranks: int) -> Any:
    """The figures of FOLDER/job.yaml on so many ranks."""
    (folder / "platform.xml").write_text(PLATFORM.format(last=(ranks - 1) // RANKS_PER_NODE,
                                                         cores=RANKS_PER_NODE))
    (folder / "hosts").write_text("".join(f"node{rank // RANKS_PER_NODE}\n"
                                          for rank in range(ranks)))
    (folder / "simulation").symlink_to(SIMULATION)  # smpirun splits a path at its spaces
    command = ["smpirun", "-np", str(ranks), "-platform", "platform.xml", "-hostfile", "hosts",
               *(f"--cfg={setting}" for setting in SETTINGS), "--log=root.thres:warning",
               "./simulation", "job.yaml"]
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "LD_PRELOAD": ":".join(blas_libraries())}
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True)
    if done.returncode != 0 or not done.stdout:
        raise SystemExit(f"the simulation gave exit {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(SHAPES)}; default all")
    parser.add_argument("--ranks", type=int, nargs="+", help="in place of each job's own")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(SHAPES):
        parser.error(f"no job is called {', '.join(unknown)}")
    if not SIMULATION.exists():
        raise SystemExit(f"there is no {SIMULATION}; tests/run.sh builds it")
    table, efficiencies = [], []
    for job in options.jobs or SHAPES:
        for ranks in options.ranks or SHAPES[job].ranks:
            print(f"Simulating {job} on {ranks} ranks", file=sys.stderr)
            with tempfile.TemporaryDirectory() as name:
                racing = SHAPES[job].write(Path(name), ranks) or 0
                run = simulate(Path(name), ranks)
            run["seconds"] += racing
            efficiencies.append(Bounded(run["task_seconds"] / (ranks * run["seconds"]),
                                        least=SHAPES[job].target))
            table.append([job, ranks, run["models"], run["tasks"], float(run["seconds"]),
                          efficiencies[-1], f"{run['lead_seconds'] / run['seconds']:.1%}",
                          run["input_bytes"] / 1e9, run["output_bytes"] / 1e9])
    print(f"Simulated, with task costs measured on one of {hardware()}\n")
    print_table(["job", "ranks", "models", "tasks", "simulated s", "efficiency", "rank 0 busy",
                 "sent, GB", "saved, GB"], table)
    if not all(efficiency.is_met for efficiency in efficiencies):
        raise SystemExit("A figure missed its bound.")


if __name__ == "__main__":
    main()
