#!/usr/bin/python3
"""CPU time of `marlik predict` with the average of 51 plain models, beside the best one alone."""

import json
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from measure import MARLIK, print_table

N_NEW = 1_000_000
MODELS = [{"family": "polynomial", "degree": "1..12"}, {"family": "gaussian", "count": "3..15"},
          {"family": "sigmoid", "count": "3..15"}, {"family": "bspline", "count": "4..16"}]


def cpu_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(MARLIK), *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_sine(path: Path, count: int, with_target: bool = True) -> Path:
    random = np.random.default_rng(count)
    x = random.random(count)
    columns = [x, np.sin(2 * np.pi * x) + 0.3 * random.standard_normal(count)][:1 + with_target]
    np.savetxt(path, np.transpose(columns), "%.6f", ",", header="x,t" if with_target else "x",
               comments="")
    return path


def main(folder: Path) -> None:
    results, lines = folder / "results.h5", []
    cpu_seconds("run", write_sine(folder / "train.csv", 100), "--target", "t", "-o", results, "-q",
                "--set", f"models={json.dumps(MODELS)}", "--set", "replicates=0",
                "--set", "output.keep_models=all")
    for with_target in False, True:
        new = write_sine(folder / "new.csv", N_NEW, with_target)
        best, average = (cpu_seconds("predict", results, new, "--model", choice)
                         for choice in ("best", "average"))
        lines.append(["x and t" if with_target else "x", best, average, average / best])
    print_table(["a million rows of", "best, s", "average, s", "ratio"], lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
