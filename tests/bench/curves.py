#!/usr/bin/python3
"""`--together` beside scikit-learn, on four simulators whose output is a curve.

Each has 60 runs on a Latin hypercube, and 100 targets. The peer takes 10 principal components, and
fits a Gaussian process to each. The error is the RMSE against the true curves at 300 fresh points,
in thousandths of their standard deviation; coverage is of fresh curves with their noise.
"""

import argparse
import math
import os
import tempfile
import time
import warnings
from pathlib import Path
from statistics import geometric_mean
from typing import Callable, Iterator, NamedTuple

import h5py
import numpy as np
from scipy.integrate import odeint
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from threadpoolctl import threadpool_limits

from held_out import Bounded, finish, parse_options, read_csv, run_marlik, write_table
from measure import time_marlik

RUNS, TARGETS, FRESH_POINTS, PEER_COMPONENTS = 60, 100, 300, 10
NOISES = 0.0, 0.3  # in standard deviations of the curves


def reactor(s: np.ndarray, heat: float, feed: float, cooling: float, energy: float,
            decay: float) -> np.ndarray:
    """The intermediate B of a cooled batch reaction, A -> B -> C."""
    def change(state: np.ndarray, _: float) -> list[float]:
        a, b, kelvin = state
        made = 0.1 * np.exp(energy * (1 / 320 - 1 / kelvin)) * a
        lost = decay * np.exp(7000 * (1 / 320 - 1 / kelvin)) * b
        return [-made, made - lost, 20 * made - cooling * (kelvin - heat)]
    return odeint(change, [feed, 0, heat], 60 * s)[:, 1]


def spill(s: np.ndarray, mass: float, diffusion: float, place: float, delay: float) -> np.ndarray:
    """A pollutant downstream of two spills into a channel."""
    def plume(distance: float, age: np.ndarray) -> np.ndarray:
        spread = 4 * diffusion * np.maximum(age, 1e-9)
        return mass * np.exp(-distance ** 2 / spread) / np.sqrt(np.pi * spread)
    return plume(2.5, 60 * s) + plume(2.5 - place, 60 * s - delay)


def spring(s: np.ndarray, mass: float, stiffness: float, damping: float,
           start: float) -> np.ndarray:
    """A damped oscillator, let go from rest."""
    rate = damping / (2 * mass)
    frequency = np.sqrt(stiffness / mass - rate ** 2)
    phase = frequency * 10 * s
    return start * np.exp(-rate * 10 * s) * (np.cos(phase) + rate / frequency * np.sin(phase))


def epidemic(s: np.ndarray, contact: float, recovery: float, latency: float,
             seed: float) -> np.ndarray:
    """The infectious share of a population, in the SEIR model."""
    def change(state: np.ndarray, _: float) -> list[float]:
        healthy, exposed, ill = state
        caught = contact * healthy * ill
        return [-caught, caught - exposed / latency, exposed / latency - recovery * ill]
    return odeint(change, [1 - seed, 0, seed], 120 * s)[:, 2]


class Simulator(NamedTuple):
    function: Callable[..., np.ndarray]
    ranges: list[tuple[float, float]]

    def at(self, shares: np.ndarray, n_targets: int) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and curves of runs at shares[run, input] of the ranges."""
        low, high = np.transpose(self.ranges)
        x = low + (high - low) * shares
        return x, np.array([self.function(np.linspace(0, 1, n_targets), *row) for row in x])

    def design(self, runs: int, n_targets: int,
               random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.at(np.transpose([(random.permutation(runs) + random.random(runs)) / runs
                                     for _ in self.ranges]), n_targets)


SIMULATORS = {
    "reactor": Simulator(reactor, [(300, 330), (0.5, 2), (0.1, 0.5), (5000, 7000), (0.01, 0.05)]),
    "spill": Simulator(spill, [(7, 13), (0.02, 0.12), (0.01, 2), (25, 35)]),
    "spring": Simulator(spring, [(0.8, 1.6), (2, 5), (0.2, 1), (0.5, 1.5)]),
    "epidemic": Simulator(epidemic, [(0.3, 0.8), (0.08, 0.2), (2, 6), (0.001, 0.01)]),
}


class Fit(NamedTuple):
    mean: np.ndarray  # [point, target], like the interval
    lower: np.ndarray
    upper: np.ndarray
    cpu_seconds: float  # of the fit alone
    n_components: int


def job_on(x: np.ndarray, y: np.ndarray, folder: Path) -> list[object]:
    return ["run", write_table({"x": x, "y": y}, folder / "y.h5"), "--target=y",
            "-o", folder / "results.h5"]


def by_marlik(x: np.ndarray, y: np.ndarray, fresh: np.ndarray, settings: list[str]) -> Fit:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = folder / "results.h5"
        seconds = run_marlik(folder / "summary", *job_on(x, y, folder), "--together",
                             *(f"--set={setting}" for setting in settings))
        run_marlik(folder / "fresh.csv", "predict", results,
                   write_table({"x": fresh}, folder / "x.h5"))
        printed = read_csv(folder / "fresh.csv")
        mean, lower, upper = (printed[column].reshape(len(fresh), -1)
                              for column in ("mean", "lower", "upper"))
        with h5py.File(results) as file:
            return Fit(mean, lower, upper, seconds, len(file["component"]))


def by_peer(x: np.ndarray, y: np.ndarray, fresh: np.ndarray) -> Fit:
    """Its inputs are standardised, and what the components leave out counts as noise."""
    centre, scale = x.mean(axis=0), x.std(axis=0)
    kernel = (ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5)
              + WhiteKernel(1e-2, (1e-10, 10)))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        began = time.process_time()
        pca = PCA(PEER_COMPONENTS, svd_solver="full").fit(y)
        processes = [GaussianProcessRegressor(kernel, normalize_y=True).fit((x - centre) / scale, t)
                     for t in pca.transform(y).T]
        seconds = time.process_time() - began
    means, sds = np.transpose([each.predict((fresh - centre) / scale, return_std=True)
                               for each in processes], (1, 2, 0))
    rest = (y - pca.inverse_transform(pca.transform(y))).var(axis=0)
    mean = pca.inverse_transform(means)
    reach = 1.96 * np.sqrt(sds ** 2 @ pca.components_ ** 2 + rest)
    return Fit(mean, mean - reach, mean + reach, seconds, PEER_COMPONENTS)


def compare(simulator: Simulator, noise: float, seed: int, settings: list[str]) -> np.ndarray:
    """For marlik and the peer: the error, the coverage, the seconds and the components."""
    random = np.random.default_rng(seed)
    x, y = simulator.design(RUNS, TARGETS, random)
    fresh, truth = simulator.at(random.random((FRESH_POINTS, x.shape[1])), TARGETS)
    sd = math.sqrt(truth.var(axis=0).mean())
    y, seen = (each + noise * sd * random.standard_normal(each.shape) for each in (y, truth))
    varies = seen.std(axis=0) > 0
    return np.array([[1000 * math.sqrt(np.mean((fit.mean - truth) ** 2)) / sd,
                      np.mean(((fit.lower <= seen) & (seen <= fit.upper))[:, varies]),
                      fit.cpu_seconds, fit.n_components]
                     for fit in (by_marlik(x, y, fresh, settings), by_peer(x, y, fresh))])


def accuracy(options: argparse.Namespace) -> Iterator[list[object]]:
    ratios = []
    for name in options.names:
        for noise in NOISES:
            own, peer = np.mean([compare(SIMULATORS[name], noise, seed, options.settings)
                                 for seed in range(options.designs)], axis=0)
            ratios.append(own[0] / peer[0])
            yield [name, noise, own[0], peer[0], Bounded(ratios[-1], most=1),
                   Bounded(own[1], 0.9, 0.99, ".1%"), f"{peer[1]:.1%}", own[3], own[2], peer[2]]
    yield ["geometric mean", "", "", "", Bounded(geometric_mean(ratios), most=0.85), *[""] * 5]


def against_separate(options: argparse.Namespace) -> Iterator[list[object]]:
    for name in options.names:
        x, y = SIMULATORS[name].design(RUNS, TARGETS, np.random.default_rng(0))
        with tempfile.TemporaryDirectory() as folder:
            job = *job_on(x, y, Path(folder)), "--set=replicates=0"
            together = run_marlik(Path(folder, "summary"), *job, "--together")
            apart = run_marlik(Path(folder, "summary"), *job)
        yield [name, together, apart, Bounded(together / apart, most=0.2)]


def cost_of(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The job's CPU seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        peak = time_marlik(*job_on(x, y, Path(folder)), "--together", ranks=1).peaks[0]
        return np.array([np.subtract(os.times(), before)[2:4].sum(), peak])


def growth(options: argparse.Namespace) -> Iterator[list[object]]:
    for name in options.names:
        costs = []
        for n_targets in 100, 1000, 10_000:
            x, y = SIMULATORS[name].design(options.runs, n_targets, np.random.default_rng(0))
            costs.append(cost_of(x, y))
            ratios = costs[-1] / costs[-2:][0]
            yield [name, options.runs, n_targets, *costs[-1],
                   *(Bounded(ratio, most=11) if costs[1:] else "" for ratio in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=3)
    parser.add_argument("--separate", action="store_true",
                        help="instead, time the job beside one job for each target")
    parser.add_argument("--runs", type=int,
                        help="instead, time so many runs with 100 to 10,000 targets")
    options = parse_options(parser, SIMULATORS)
    if options.separate:
        finish(["simulator", "CPU s together", "CPU s apart", "ratio"], against_separate(options))
    elif options.runs:
        finish(["simulator", "runs", "targets", "CPU s", "MB", "time grew", "memory grew"],
               growth(options))
    else:
        finish(["simulator", "noise", "error", "peer's", "ratio", "covered", "by the peer",
                "components", "CPU s", "peer's CPU s"], accuracy(options))


if __name__ == "__main__":
    main()
