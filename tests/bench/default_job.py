#!/usr/bin/python3
"""The default job's time and disk, on the first split of the suite's tables of over 700 rows.

Each job is a whole process on two ranks. It is set beside the same job of another build of marlik,
if one is given. Without replicates and effects, it is set beside the fit of CatBoost on two
threads, which runs in the Python that $CATBOOST_PYTHON names, or else in this one.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

import numpy as np

from held_out import Bounded, finish, read_csv, rows_of, target_of, write_table
from measure import DATA, MARLIK, time_marlik

SUITE = DATA / "suite"
FEWEST_ROWS, LEAST_GAIN, MOST_OVER_CATBOOST, MOST_MEGABYTES = 700, 2.5, 2, 20
BARE = ["--set", "replicates=0", "--set", "effects=false"]
CATBOOST = """import sys, time, catboost, pandas
rows = pandas.read_csv(sys.argv[1]).dropna()
inputs = rows.iloc[:, :-1]
began = time.perf_counter()
catboost.CatBoostRegressor(verbose=0, allow_writing_files=False, thread_count=2).fit(
    inputs, rows.iloc[:, -1], cat_features=list(inputs.select_dtypes(exclude="number")))
print(time.perf_counter() - began)"""


def time_table(name: str, folder: Path, other: Path | None) -> list[float]:
    """The seconds of the whole job, of the other build, of the bare job and of CatBoost; and MB."""
    table = read_csv(SUITE / f"{name}.csv")
    test = np.array((SUITE / f"{name}.test.txt").read_text().splitlines()[0].split(), int)
    train = write_table(rows_of(table, ~np.isin(np.arange(len(target_of(table))), test)),
                        folder / "train.csv")

    def seconds(output: str, *settings: str, program: Path = MARLIK) -> float:
        return time_marlik("run", train, "--target", list(table)[-1], "-o", folder / output,
                           *settings, program=program).seconds
    python = os.environ.get("CATBOOST_PYTHON", sys.executable)
    peer = subprocess.check_output([python, "-c", CATBOOST, train])
    return [seconds("whole.h5"), seconds("other.h5", program=other) if other else math.nan,
            seconds("bare.h5", *BARE), float(peer),
            sum(file.stat().st_size for file in folder.glob("whole*")) / 1e6]


def measure(names: list[str], other: Path | None) -> Iterator[list[object]]:
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            whole, earlier, bare, peer, megabytes = time_table(name, Path(folder), other)
        ratios.append([earlier / whole, bare / peer])
        yield [name, whole, Bounded(earlier / whole, least=1) if other else "",
               Bounded(megabytes, most=MOST_MEGABYTES), bare, peer, bare / peer]
    gain, over = np.exp(np.log(ratios).mean(axis=0))
    yield ["geometric mean", "", Bounded(gain, least=LEAST_GAIN) if other else "", "", "", "",
           Bounded(over, most=MOST_OVER_CATBOOST)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="some of the suite's tables")
    parser.add_argument("--other", type=Path, help="another marlik program")
    options = parser.parse_args()
    if not (SUITE / "index.csv").is_file():
        parser.error(f"there is no file {SUITE / 'index.csv'}")
    index = read_csv(SUITE / "index.csv")
    names = options.names or list(index["name"][index["rows"] > FEWEST_ROWS])
    finish(["table", "whole job, s", "times as quick as the other", "results, MB", "bare job, s",
            "CatBoost, s", "ratio"],
           measure(names, options.other), "two ranks")


if __name__ == "__main__":
    main()
