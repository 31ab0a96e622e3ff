#!/usr/bin/python3
"""The default job as an emulator of three simulators, on Latin hypercubes with no noise.

The error is the RMSE on 2,000 fresh points, in thousandths of the output's standard deviation, as
the median over the designs. Coverage and log density are their means.
"""

import argparse
from statistics import fmean
from typing import Callable, Iterator, NamedTuple

import numpy as np

from held_out import Bounded, Score, Table, finish, mean_of, parse_options, score, side_by_side

FRESH_POINTS = 2000
LEAST_COVERAGE, LEAST_MEAN_COVERAGE = 0.88, 0.91
UNTRANSFORMED = "data.transform=none"


def ishigami(x: Table) -> np.ndarray:
    return np.sin(x["a"]) * (1 + 0.1 * x["c"] ** 4) + 7 * np.sin(x["b"]) ** 2


def borehole(x: Table) -> np.ndarray:
    g = np.log(x["reach"] / x["radius"])
    resistance = (1 + 2 * x["length"] * x["upper"] / (g * x["radius"] ** 2 * x["conductivity"])
                  + x["upper"] / x["lower"])
    return 2 * np.pi * x["upper"] * (x["head"] - x["foot"]) / (g * resistance)


def wing_weight(x: Table) -> np.ndarray:
    cosine = np.cos(np.radians(x["sweep"]))
    return (0.036 * x["area"] ** 0.758 * x["fuel"] ** 0.0035 * (x["aspect"] / cosine ** 2) ** 0.6
            * x["pressure"] ** 0.006 * x["taper"] ** 0.04 * (100 * x["thickness"] / cosine) ** -0.3
            * (x["load"] * x["gross"]) ** 0.49 + x["area"] * x["paint"])


class Simulator(NamedTuple):
    function: Callable[[Table], np.ndarray]
    ranges: dict[str, tuple[float, float]]

    def at(self, shares: np.ndarray) -> Table:
        """Its runs at shares[input, run] of the ranges."""
        x = {name: low + (high - low) * share
             for (name, (low, high)), share in zip(self.ranges.items(), shares)}
        return {**x, "output": self.function(x)}

    def latin_hypercube(self, runs: int, seed: int) -> Table:
        random = np.random.default_rng([seed, runs])
        return self.at(np.array([(random.permutation(runs) + random.random(runs)) / runs
                                 for _ in self.ranges]))

    def fresh_points(self) -> Table:
        return self.at(np.random.default_rng(0).random((len(self.ranges), FRESH_POINTS)))


SIMULATORS = {
    "ishigami": Simulator(ishigami, dict.fromkeys("abc", (-np.pi, np.pi))),
    "borehole": Simulator(borehole, dict(
        upper=(63_070, 115_600), head=(990, 1110), foot=(700, 820), length=(1120, 1680),
        radius=(0.05, 0.15), conductivity=(9855, 12_045), lower=(63.1, 116), reach=(100, 50_000))),
    "wing_weight": Simulator(wing_weight, dict(
        area=(150, 200), fuel=(220, 300), aspect=(6, 10), sweep=(-10, 10), pressure=(16, 45),
        taper=(0.5, 1), thickness=(0.08, 0.18), load=(2.5, 6), gross=(1700, 2500),
        paint=(0.025, 0.08))),
}

# The simulator, its runs, and the greatest error without a transform of the output and with one.
GOALS = [("ishigami", 100, 0.1, 0.1), ("borehole", 100, 2.5, 1.7), ("borehole", 200, 1.1, 1.1),
         ("wing_weight", 100, 6, 3)]


def rows(options: argparse.Namespace) -> Iterator[list[object]]:
    coverages = []
    for name, runs, plain_goal, goal in GOALS:
        if name not in options.names:
            continue
        simulator = SIMULATORS[name]
        test = simulator.fresh_points()

        def score_design(seed: int) -> Score:
            return score(simulator.latin_hypercube(runs, seed), test, options.settings)
        scores = side_by_side(score_design, range(options.designs), options)
        error = 1000 * np.median([each.rmse for each in scores]) / test["output"].std()
        mean = mean_of(scores)
        coverages.append(mean.coverage)
        yield [name, runs,
               Bounded(error, most=plain_goal if UNTRANSFORMED in options.settings else goal),
               mean.log_density, Bounded(mean.coverage, LEAST_COVERAGE, form=".1%"),
               mean.cpu_seconds, mean.best]
    yield ["all", "", "", "", Bounded(fmean(coverages), LEAST_MEAN_COVERAGE, form=".1%"), "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     epilog=f"--set {UNTRANSFORMED} has bounds of its own.")
    parser.add_argument("--designs", type=int, default=4)
    finish(["simulator", "runs", "error", "log density", "covered", "CPU s a job",
            "most often best"], rows(parse_options(parser, SIMULATORS)))


if __name__ == "__main__":
    main()
