"""What checkpoints cost. marlik times them itself, on rank 0: hashing, copying and writing."""

import argparse
import re
import tempfile
from pathlib import Path

from measure import Measurement, hardware, print_table, time_job, write_workload
from speed import WORKLOADS

# A workload, a multiple of its replicates, and checkpoint_every.
CASES = [("small", 1, 60), ("small", 10, 60), ("small", 10, 1), ("tall", 1, 60), ("tall", 1, 1),
         ("long", 1, 1), ("wide", 1, 60)]
REPEATS = 5  # the median counts


def seconds_saving(run: Measurement) -> float:
    return float(re.findall(r"checkpoints (\d+\.\d+)", run.stderr)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the replicates, for a trial")
    scale = parser.parse_args().scale
    rows = []
    for name, multiple, every in CASES:
        workload = WORKLOADS[name]
        replicates = round(workload.replicates * multiple * scale)
        with tempfile.TemporaryDirectory() as folder:
            data = write_workload(Path(folder) / "data.h5", workload.rows, workload.inputs)
            config = {"data": data, "models": workload.models, "replicates": replicates,
                      "resources": {"checkpoint_every": every}}
            runs = [time_job(config, Path(folder)) for _ in range(REPEATS)]
        run = sorted(runs, key=seconds_saving)[REPEATS // 2]
        saving = seconds_saving(run)
        rows.append([name, replicates, every, run.seconds, saving, f"{saving / run.seconds:.1%}",
                     f"{saving / (len(run.peaks) * run.seconds):.1%}"])
    print(f"{hardware()}; files in {tempfile.gettempdir()}\n")
    print_table(["workload", "replicates", "checkpoint_every", "run, s", "checkpoints, s",
                 "of rank 0's time", "of both ranks' time"], rows)


if __name__ == "__main__":
    main()
