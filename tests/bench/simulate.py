#!/usr/bin/python3
"""The efficiency of marlik's planner and scheduler on a simulated cluster, under SimGrid's SMPI.

The job asks which three inputs matter: it runs the grid of the `tall` workload on many triples of
columns. It needs the build of the tests (tests/run.sh).

Tasks: the first of each kind is really run, and its CPU time stands for the rest, give or take 10%.
Rank 0: its real CPU time for planning, making inputs and merging is charged, and saving every
output at 500 MB/s. Network: nodes of 32 ranks, on a switch of 100 Gb/s with links of 1 µs.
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
from pathlib import Path
from typing import Any

from measure import MARLIK, hardware, print_table, write_workload
from speed import WORKLOADS

SIMULATION = MARLIK.parent / "tests" / "libsimulation.so"
RANKS_PER_NODE = 32
TARGET = 0.9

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


def write_job(folder: Path, rows: int, replicates: int, n_triples: int) -> None:
    n_inputs = next(n for n in itertools.count(3) if math.comb(n, 3) >= n_triples)
    names = [f"x_{i + 1}" for i in range(n_inputs)]
    data = write_workload(folder / "data.h5", rows, n_inputs)
    models = [{**entry, "inputs": triple}
              for triple in itertools.islice(itertools.combinations(names, 3), n_triples)
              for entry in WORKLOADS["tall"].models]
    (folder / "job.yaml").write_text(json.dumps({"data": data, "models": models,
                                                 "replicates": replicates}))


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[16, 128, 1024])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--replicates", type=int, default=2000)
    parser.add_argument("--triples", type=float, default=1.1, help="for each rank")
    options = parser.parse_args()
    if not SIMULATION.exists():
        raise SystemExit(f"there is no {SIMULATION}; tests/run.sh builds it")
    table, efficiencies = [], []
    for ranks in options.ranks:
        print(f"Simulating {ranks} ranks", file=sys.stderr)
        with tempfile.TemporaryDirectory() as name:
            write_job(Path(name), options.rows, options.replicates,
                      math.ceil(options.triples * ranks))
            run = simulate(Path(name), ranks)
        efficiencies.append(run["task_seconds"] / (ranks * run["seconds"]))
        table.append([ranks, run["models"], run["tasks"], float(run["seconds"]),
                      f"{efficiencies[-1]:.1%}", f"{run['lead_seconds'] / run['seconds']:.1%}",
                      run["input_bytes"] / 1e9, run["output_bytes"] / 1e9])
    print(f"Simulated, with task costs measured on one of {hardware()}\n")
    print_table(["ranks", "models", "tasks", "simulated s", "efficiency", "rank 0 busy",
                 "sent, GB", "saved, GB"], table)
    if min(efficiencies) < TARGET:
        raise SystemExit(f"below the target of {TARGET:.0%}")


if __name__ == "__main__":
    main()
