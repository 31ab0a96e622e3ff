#!/usr/bin/python3
"""The speed of one process on neighbours, without replicates or effects, on two ranks.

satellite   its job and `predict` on the test rows, against CatBoost's fit with its defaults
growth      the same on a million made-up rows against 100,000, with 2 and with 10 inputs, and
            `predict` for one row

CatBoost runs in the Python that $CATBOOST_PYTHON names, or else in this one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator

from held_out import Bounded, run_marlik, write_table
from long_tables import read_split
from measure import hardware, print_table, time_job, write_workload

MODEL = {"family": "gp", "form": "rough", "neighbours": "auto"}
MOST_OVER_CATBOOST, MOST_GROWTH, ONE_ROW_SECONDS = 2.5, {2: 12, 10: 15}, 2
CATBOOST = """import sys, time, catboost, numpy
rows = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
began = time.perf_counter()
catboost.CatBoostRegressor(verbose=0, allow_writing_files=False).fit(rows[:, :-1], rows[:, -1])
print(time.perf_counter() - began)"""
Rows = Iterator[list[object]]


def time_predict(folder: Path, rows: Path) -> float:
    began = time.perf_counter()
    run_marlik(folder / "predicted.csv", "predict", folder / "results.h5", rows)
    return time.perf_counter() - began


def time_both(data: dict[str, Any], new_rows: Path, folder: Path) -> tuple[float, float]:
    job = time_job({"data": data, "models": [MODEL], "replicates": 0, "effects": False}, folder)
    return job.seconds, time_predict(folder, new_rows)


def satellite(folder: Path) -> Rows:
    train, test = (write_table(table, folder / name)
                   for table, name in zip(read_split("satellite"), ("train.csv", "test.csv")))
    peer = float(subprocess.run([os.environ.get("CATBOOST_PYTHON", sys.executable), "-c", CATBOOST,
                                 train], check=True, stdout=subprocess.PIPE).stdout)
    job, predict = time_both({"file": train, "target": "temp"}, test, folder)
    yield ["satellite, over CatBoost", job, predict, peer,
           Bounded((job + predict) / peer, most=MOST_OVER_CATBOOST)]


def growth(folder: Path) -> Rows:
    for n_inputs, most in MOST_GROWTH.items():
        write_workload(folder / "new.h5", 1000, n_inputs, seed=2)
        write_workload(folder / "one.h5", 1, n_inputs, seed=3)
        few, many = (time_both(write_workload(folder / "train.h5", n_rows, n_inputs),
                               folder / "new.h5", folder) for n_rows in (100_000, 1_000_000))
        yield [f"1,000,000 × {n_inputs}, over 100,000", *many, sum(few),
               Bounded(sum(many) / sum(few), most=most)]
        yield ["one row from that", "",
               Bounded(time_predict(folder, folder / "one.h5"), most=ONE_ROW_SECONDS), "", ""]


def main() -> None:
    cases = {case.__name__: case for case in (satellite, growth)}
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", choices=cases, help="default: both")
    name = parser.parse_args().name
    names = [name] if name else list(cases)
    print(f"{hardware()}. Bounds are in brackets.\n")
    with tempfile.TemporaryDirectory() as folder:
        print_table(["work", "job, s", "predict, s", "against, s", "ratio"],
                    (row for each in names for row in cases[each](Path(folder))))


if __name__ == "__main__":
    main()
