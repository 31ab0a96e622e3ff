#!/usr/bin/python3
"""Tuned and very wide models beside their peers, on two cores. Prints Markdown.

marlik is timed as a whole process under mpirun. A peer has two BLAS threads, and only its fit is
timed. Both then predict the same held-out rows, and marlik's error must be within 2% of the peer's.
"""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from threadpoolctl import threadpool_limits

from grid_cases import friedman_rows, spectra_rows
from held_out import Bounded, Table, read_csv, run_marlik, write_table
from measure import DATA, MARLIK, hardware, print_table, time_job, time_marlik
from simulators import SIMULATORS

Array = np.ndarray[Any, Any]
Rows = Iterator[list[object]]
CORES = 2
ONE_FIT = {"replicates": 0, "folds": 0, "calibrate": False, "effects": False}
UCI = DATA / "uci"
PENALTIES = np.exp(np.linspace(-26, 7, 56))  # as shares of the largest eigenvalue


def rmse(means: Array, test: Table) -> float:
    return float(np.sqrt(np.mean((means - test["t"]) ** 2)))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


class Contest:
    """marlik's median time and held-out error on one table, to set peers beside."""

    def __init__(self, name: str, train: Table, test: Table, config: dict[str, Any],
                 options: argparse.Namespace) -> None:
        self.name, folder = name, options.scratch
        data = {"file": write_table(train, folder / "train.h5"), "target": "t"}
        self.seconds = float(np.median([time_job({"data": data, **config}, folder).seconds
                                        for _ in range(options.repeats)]))
        self.results = folder / "results.h5"
        run_marlik(folder / "test.csv", "predict", self.results,
                   write_table(test, folder / "test.h5"))
        self.error = rmse(read_csv(folder / "test.csv")["mean"], test)

    def beside(self, peer: str, seconds: float, error: float, least_ratio: float) -> list[object]:
        return [self.name, self.seconds, peer, seconds,
                Bounded(seconds / self.seconds, least=least_ratio),
                Bounded(self.error / error, most=1.02)]


def one_process(name: str, train: Table, test: Table, least_ratio: float,
                options: argparse.Namespace) -> Rows:
    model = {"family": "gp", "form": "radial", "smoothness": 2.5}
    ours = Contest(name, train, test, {"models": [model], **ONE_FIT}, options)
    low, span = train["x"].min(axis=0), np.ptp(train["x"], axis=0)
    peer = GaussianProcessRegressor(
        ConstantKernel() * Matern(np.ones(len(low)), nu=2.5) + WhiteKernel(0.1), normalize_y=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # idle inputs reach the longest length
        seconds, _ = timed(lambda: peer.fit((train["x"] - low) / span, train["t"]))
    error = rmse(peer.predict((test["x"] - low) / span), test)
    yield ours.beside("scikit-learn", seconds, error, least_ratio)


def concrete(options: argparse.Namespace) -> Rows:
    rows = np.loadtxt(options.folder / "concrete.csv", delimiter=",", skiprows=1)
    held = np.loadtxt(options.folder / "concrete.test.txt", int)[0]
    train, test = ({"x": part[:, :-1], "t": part[:, -1]}
                   for part in (np.delete(rows, held, axis=0)[::options.thinning], rows[held]))
    return one_process("one process, concrete", train, test, 12, options)


def friedman(options: argparse.Namespace) -> Rows:
    train, test = friedman_split(2000 // options.thinning)
    return one_process("one process, Friedman", train, test, 50, options)


def friedman_split(n_train: int) -> tuple[Table, Table]:
    rows = friedman_rows(n_train + 2000, 10, 1)
    return ({name: column[:n_train] for name, column in rows.items()},
            {name: column[n_train:] for name, column in rows.items()})


def additive(options: argparse.Namespace) -> Rows:
    train, test = friedman_split(200_000 // options.thinning ** 2)
    model = {"family": "legendre", "degree": 20, "interactions": 1, "shrinkage": "relevance"}
    ours = Contest("additive relevance", train, test, {"models": [model], **ONE_FIT}, options)
    for name, rows in ("train", train), ("test", test):
        np.column_stack([rows["x"], rows["t"]]).T.tofile(options.scratch / name)
    for peer, discrete, least_ratio in ("mgcv::bam", "FALSE", 8), ("discrete bam", "TRUE", 2):
        seconds, error = map(float, subprocess.check_output(
            ["Rscript", Path(__file__).with_name("gam.R"), options.scratch, "10", "20", discrete],
            env=os.environ | {"OPENBLAS_NUM_THREADS": str(CORES)}).split())
        yield ours.beside(peer, seconds, error, least_ratio)


def borehole(options: argparse.Namespace) -> Rows:
    if not options.smt:
        return
    simulator = SIMULATORS["borehole"]
    train, test = ({"x": np.column_stack(list(runs.values())[:-1]), "t": runs["output"]}
                   for runs in (simulator.latin_hypercube(200 // options.thinning, 0),
                                simulator.fresh_points()))
    ours = Contest("the default grid, borehole", train, test, {"replicates": 0}, options)
    np.savez(options.scratch / "rows.npz", x=train["x"], t=train["t"], fresh_x=test["x"],
             fresh_t=test["t"])
    seconds, error = map(float, subprocess.check_output(
        [options.smt, Path(__file__).with_name("kriging.py"), options.scratch],
        env=os.environ | {"OPENBLAS_NUM_THREADS": str(CORES)}).split())
    yield ours.beside("SMT", seconds, error, 2)


def ridge_among_rows(gram: Array, t: Array, counts: Array) -> tuple[float, Array]:
    """The intercept and dual weights at the best of a grid of penalties, by the evidence."""
    root, shares = np.sqrt(counts), counts / counts.sum()
    pull, mean = gram @ shares, shares @ t
    centred = gram - pull - pull[:, None] + shares @ pull
    values, vectors = np.linalg.eigh(root[:, None] * centred * root)
    along, penalties = vectors.T @ (root * (t - mean)), values[-1] * PENALTIES
    growth = 1 + values.clip(0)[:, None] / penalties
    best = np.argmin((len(t) - 1) * np.log(along ** 2 @ (1 / growth)) + np.log(growth).sum(axis=0))
    dual = root * (vectors @ (along / growth[:, best])) / penalties[best]
    return mean - pull @ dual, dual


def many_inputs(options: argparse.Namespace) -> Rows:
    """NumPy makes one Gram matrix, and fits and scores every replicate from it."""
    points, replicates = 5000 // options.thinning, 200 // options.thinning
    train, test = spectra_rows(300, points, 0), spectra_rows(500, points, 1)
    ours = Contest("linear, 300 spectra", train, test,
                   {"models": [{"family": "linear"}], "replicates": replicates}, options)
    x, fresh = ((rows["x"] - train["x"].mean(axis=0)) / train["x"].std(axis=0)
                for rows in (train, test))

    def fit_all() -> tuple[float, Array]:
        gram, t, random = x @ x.T, train["t"], np.random.default_rng(0)
        predictions = np.empty((replicates, len(t)))
        for replicate, counts in enumerate(
                random.multinomial(len(t), np.full(len(t), 1 / len(t)), replicates)):
            drawn = np.flatnonzero(counts)
            w0, dual = ridge_among_rows(gram[np.ix_(drawn, drawn)], t[drawn], counts[drawn])
            predictions[replicate] = w0 + gram[:, drawn] @ dual
        return ridge_among_rows(gram, t, np.ones(len(t)))
    seconds, (w0, dual) = timed(fit_all)
    row = ours.beside("NumPy", seconds, rmse(w0 + fresh @ (x.T @ dual), test), 2)
    yield [*row, Bounded(ours.results.stat().st_size / 1e6, most=30)]


def default_job(options: argparse.Namespace) -> Rows:
    """The grids differ, so only the times are compared."""
    if not options.earlier:
        return
    header, *lines = (options.folder / "concrete.csv").read_text().splitlines()
    data, results = options.scratch / "concrete.csv", options.scratch / "results.h5"
    data.write_text("\n".join([header, *lines[::options.thinning]]))
    ours, theirs = (time_marlik("run", data, "--target", "strength", "-o", results, "--overwrite",
                                program=program).seconds for program in (MARLIK, options.earlier))
    yield ["the default job, concrete", ours, options.earlier.name, theirs,
           Bounded(theirs / ours, least=0.5), ""]


WORKLOADS = {work.__name__: work
             for work in (concrete, friedman, additive, borehole, many_inputs, default_job)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; default all")
    parser.add_argument("--folder", type=Path, default=UCI,
                        help="holds concrete.csv and concrete.test.txt, as for accuracy.py")
    parser.add_argument("--earlier", type=Path, help="a release of marlik, for default_job")
    parser.add_argument("--smt", type=Path, help="a Python that has SMT, for borehole")
    parser.add_argument("--repeats", type=int, default=3, help="runs of marlik; the median counts")
    parser.add_argument("--smoke", action="store_const", dest="thinning", const=10, default=1,
                        help="tiny sizes, whose figures mean nothing")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no workload is called {', '.join(unknown)}")
    rows: list[list[object]] = []
    for name in options.workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch, threadpool_limits(CORES):
            options.scratch = Path(scratch)
            rows += WORKLOADS[name](options)
    print(f"{hardware()}. Bounds are in brackets.\n")
    print_table(["workload", "marlik, s", "peer", "peer, s", "ratio", "RMSE over the peer's",
                 "results, MB"], [(row + [""])[:7] for row in rows])
    bounded = [cell for row in rows for cell in row if isinstance(cell, Bounded)]
    if options.thinning == 1 and not all(cell.is_met for cell in bounded):
        raise SystemExit("A figure missed its bound.")


if __name__ == "__main__":
    main()
