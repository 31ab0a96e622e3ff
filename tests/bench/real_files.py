"""The default grid on five public data sets: the time of the whole job on the whole file, and the
error on every fifth row when the job is run without those rows.

    /usr/bin/python3 tests/bench/real_files.py FOLDER_OF_THE_FILES
"""

import argparse
import csv
import math
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import h5py

from measure import MARLIK, hardware, print_table, time_marlik

# The file, its target, and the held-out RMSE that the default grid must reach.
FILES = [("mcycle.csv", "accel", 22.7), ("airfoil_self_noise.dat", "Pressure", 2.3),
         ("concrete.csv", "strength", 5.7), ("winequality-red.csv", "quality", 0.675),
         ("Folds5x2_pp.csv", "PE", 4.0)]


def hold_out(source: Path, folder: Path) -> tuple[Path, Path]:
    """Writes a file's 5th, 10th, ... rows apart from the others, each under its header."""
    header, *rows = source.read_text().splitlines()
    train, test = folder / "train.txt", folder / "test.txt"
    train.write_text("\n".join([header, *(row for i, row in enumerate(rows) if i % 5 != 4)]))
    test.write_text("\n".join([header, *rows[4::5]]))
    return train, test


def prediction_rmse(results: Path, test: Path, target: str) -> float:
    text = subprocess.run([MARLIK, "predict", results, test], check=True, text=True,
                          stdout=subprocess.PIPE).stdout
    rows = csv.DictReader(text.splitlines())
    return math.sqrt(fmean((float(row["mean"]) - float(row[target])) ** 2 for row in rows))


def measure(source: Path, target: str, replicates: str, folder: Path) -> list[object]:
    whole, part = folder / "whole.h5", folder / "part.h5"
    seconds = time_marlik("run", source, "--target", target, "-o", whole,
                          "--set", f"replicates={replicates}").seconds
    train, test = hold_out(source, folder)
    time_marlik("run", train, "--target", target, "-o", part, "--set", "replicates=0")
    with h5py.File(whole) as file:
        labels = file["label"].asstr()
        return [len(labels), int(file["n_basis"][()].max()), labels[file.attrs["best_model"]],
                seconds, prediction_rmse(part, test, target)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--replicates", default="auto")
    arguments = parser.parse_args()
    rows: list[list[Any]] = []
    for name, target, bound in FILES:
        with tempfile.TemporaryDirectory() as folder:
            found = measure(arguments.folder / name, target, arguments.replicates, Path(folder))
        rows.append([name, *found, bound])
    print(f"{hardware()}; 2 ranks, {arguments.replicates} replicates\n")
    print_table(["file", "models", "largest M", "best", "seconds", "held-out RMSE", "at most"],
                rows)
    if any(not error <= bound for *_, error, bound in rows):
        raise SystemExit("A figure missed its bound.")


if __name__ == "__main__":
    main()
