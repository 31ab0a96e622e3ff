"""What the benchmarks of accuracy share: default jobs of one rank, side by side, and their scores.

Each prints a table, and exits 1 if a figure misses its bound.
"""

import argparse
import csv
import itertools
import math
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterable, Iterator, NamedTuple, Sequence, TypeVar

import h5py
import numpy as np

from measure import MARLIK, hardware, print_table

Table = dict[str, np.ndarray]  # the last column is the target
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Job(NamedTuple):
    results: h5py.File
    cpu_seconds: float
    program: Path

    @property
    def best(self) -> int:
        return int(self.results.attrs["best_model"])

    def score(self, test: Table) -> "Score":
        """A row that gets no prediction makes the error NaN."""
        folder = Path(self.results.filename).parent
        run_marlik(folder / "test.csv", "predict", self.results.filename,
                   write_table(test, folder / "test.h5"), program=self.program)
        predicted, t = read_csv(folder / "test.csv"), target_of(test)
        lower, upper = predicted["lower"], predicted["upper"]
        misses = np.maximum(lower - t, 0) + np.maximum(t - upper, 0)
        return Score(float(np.sqrt(np.mean((predicted["mean"] - t) ** 2))),
                     float(np.mean(predicted.get("log_density", math.nan))),
                     float(np.mean((lower <= t) & (t <= upper))),
                     float(np.mean(upper - lower + 2 / 0.05 * misses)),
                     self.cpu_seconds, self.results["label"].asstr()[self.best])


class Score(NamedTuple):
    rmse: float
    log_density: float  # the mean; NaN if `predict` gives none
    coverage: float  # of the 95% interval
    interval_score: float  # of Gneiting and Raftery (2007)
    cpu_seconds: float  # of the job
    best: str


class Bounded(NamedTuple):
    """A figure in a table."""
    value: float
    least: float = -math.inf
    most: float = math.inf
    form: str = ".3g"

    @property
    def is_met(self) -> bool:
        return bool(self.least <= self.value <= self.most)

    def __str__(self) -> str:
        limits = [f"{sign} {limit:{self.form}}" for sign, limit
                  in (("≥", self.least), ("≤", self.most)) if math.isfinite(limit)]
        return (f"{self.value:{self.form}}" + f" ({', '.join(limits)})" * bool(limits)
                + " MISSED" * (not self.is_met))


def target_of(table: Table) -> np.ndarray:
    return table[list(table)[-1]]


def rows_of(table: Table, rows: np.ndarray | slice) -> Table:
    return {name: values[rows] for name, values in table.items()}


def read_csv(path: Path) -> Table:
    """An empty cell is NaN, and a column with words in it stays text."""
    def column(cells: Sequence[str]) -> np.ndarray:
        try:
            return np.array([float(cell or "nan") for cell in cells])
        except ValueError:
            return np.array(cells, dtype=object)
    return {name: column(cells) for name, *cells in zip(*csv.reader(path.read_text().splitlines()))}


def write_table(table: Table, path: Path) -> Path:
    """marlik takes the inputs of a CSV file in their order, and those of an HDF5 file by name."""
    if path.suffix == ".csv":
        with open(path, "w", newline="") as text:
            csv.writer(text).writerows([table, *zip(*(each.tolist() for each in table.values()))])
    else:
        with h5py.File(path, "w", track_order=True) as file:
            file.update(table)
    return path


def run_marlik(output: Path, *arguments: object, program: Path = MARLIK) -> float:
    """Sends what it prints to `output`, and returns its CPU seconds."""
    with open(output, "w") as stdout, tempfile.TemporaryFile("w+") as stderr:
        process = subprocess.Popen([program, *map(str, arguments)], stdin=subprocess.DEVNULL,
                                   stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            stderr.seek(0)
            raise SystemExit(f"marlik gave exit {process.returncode}:\n{stderr.read()}")
    return usage.ru_utime + usage.ru_stime


@contextmanager
def default_job(train: Table, settings: Sequence[str] = (), program: Path = MARLIK,
                file_name: str = "train.h5") -> Iterator[Job]:
    """`marlik run TRAIN --target T`, with no replicates unless the settings ask for them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds = run_marlik(folder / "summary", "run", write_table(train, folder / file_name),
                             "--target", list(train)[-1], "-o", folder / "results.h5",
                             *(f"--set={setting}" for setting in ["replicates=0", *settings]),
                             program=program)
        with h5py.File(folder / "results.h5") as results:
            yield Job(results, seconds, program)


def score(train: Table, test: Table, settings: Sequence[str] = ()) -> Score:
    with default_job(train, settings) as job:
        return job.score(test)


def mean_of(scores: Sequence[Score]) -> Score:
    """Its `best` is the commonest, with its count."""
    labels = [each.best for each in scores]
    label = max(labels, key=labels.count)
    means = np.array([each[:-1] for each in scores]).mean(axis=0)
    return Score._make([*means, f"{label} ({labels.count(label)})"])


def side_by_side(work: Callable[[Item], Outcome], items: Iterable[Item],
                 options: argparse.Namespace) -> list[Outcome]:
    with ThreadPoolExecutor(options.jobs) as pool:
        return list(pool.map(work, items))


def add_program_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--program", type=lambda path: Path(path).resolve(), default=MARLIK,
                        help="default: $MARLIK_PROGRAM, or build/marlik")


def parse_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> argparse.Namespace:
    """Adds the choice of rows, and the options that all of these benchmarks have."""
    known = list(dict.fromkeys(names))
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)),
                        help="how many run at once (default: the cores)")
    parser.add_argument("--set", action="append", default=[], dest="settings", metavar="KEY=VALUE",
                        help="passed on to marlik")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"nothing is called {', '.join(unknown)}")
    options.names = options.names or known
    return options


def finish(header: Sequence[str], rows: Iterable[Sequence[object]],
           ranks: str = "one rank") -> None:
    print(f"{hardware()}; {ranks} a job. Bounds are in brackets.\n")
    shown, checked = itertools.tee(rows)
    print_table(header, shown)
    if not all(cell.is_met for row in checked for cell in row if isinstance(cell, Bounded)):
        raise SystemExit("A figure missed its bound.")
