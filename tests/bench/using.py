#!/usr/bin/python3
"""`predict --slopes`, `solve` and `next` after the default job, on functions that are known.

coverage  on smooth random curves with noise, the share of true slopes within 1.96 sd, and of fresh
          readings whose true input lies in an interval, among those that are solved
optimum   the trials in which six batches of four runs, after 5 for each input, came within 0.005
learning  the error after three batches of four, over that after as many from a Latin hypercube
speed     the CPU seconds of each command, after a fit to 1,000 rows and on 1,000 new ones
"""

import argparse
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

import numpy as np

from held_out import (Bounded, Job, Table, default_job, finish, parse_options, read_csv, rows_of,
                      run_marlik, side_by_side, write_table)
from measure import MARLIK
from simulators import Simulator

LEAST_RATE, MOST_RATE = 0.92, 0.98
NEAR_ENOUGH = 0.005
QUICK = ["effects=false"]


class Kind(NamedTuple):
    rows: int
    inputs: int
    is_positive: bool = False  # the target is the exponential of the curve and its noise


KINDS = {"30 rows": Kind(30, 1), "100 rows": Kind(100, 1), "400 rows": Kind(400, 1),
         "positive": Kind(100, 1, True), "3 inputs": Kind(200, 3)}


class Curve:
    """A rise in the first input and three random waves, on inputs from 10 to 20."""

    def __init__(self, kind: Kind, seed: int) -> None:
        self.kind, self.random = kind, np.random.default_rng([seed, *kind])
        self.frequencies = self.random.normal(0, 0.4 / kind.inputs ** 0.5, (3, kind.inputs))
        self.phases = self.random.uniform(0, 2 * np.pi, (3, 1))
        self.noise = self.random.uniform(0.02, 0.15)

    def values(self, x: np.ndarray, noise: np.ndarray | float = 0) -> np.ndarray:
        y = 0.3 * (x[0] - 10) + 0.3 * np.sin(self.frequencies @ x + self.phases).sum(axis=0)
        return np.exp(y + noise) if self.kind.is_positive else y + noise

    def slope(self, x: np.ndarray, along: int) -> np.ndarray:
        """Of the mean, by a complex step."""
        step = 1e-20j * np.eye(len(x))[:, [along]]
        return self.values(x + step, self.noise ** 2 / 2).imag / 1e-20

    def draw(self, count: int) -> tuple[np.ndarray, Table]:
        x = self.random.uniform(10, 20, (self.kind.inputs, count))
        t = self.values(x, self.random.normal(0, self.noise, count))
        return x, {**{f"x{d}": column for d, column in enumerate(x)}, "t": t}


def use(job: Job, command: str, rows: Table | None, *options: object) -> tuple[Table, float]:
    """What a command prints, and its CPU seconds."""
    folder = Path(job.results.filename).parent
    data = [write_table(rows, folder / "new.csv")] if rows else []
    seconds = run_marlik(folder / "printed.csv", command, job.results.filename, *data, *options,
                         program=job.program)
    return read_csv(folder / "printed.csv"), seconds


def coverage(kind: Kind, seed: int, settings: Sequence[str] = (),
             program: Path = MARLIK) -> tuple[float, float]:
    """Of slopes and of solutions, at fresh rows inside the fitted ranges."""
    curve = Curve(kind, seed)
    fitted, train = curve.draw(kind.rows)
    x, fresh = curve.draw(200)
    inside = ((x.T > fitted.min(axis=1)) & (x.T < fitted.max(axis=1))).all(axis=1)
    x, fresh = x[:, inside], rows_of(fresh, inside)
    with default_job(train, [*QUICK, *settings], program) as job:
        predicted = use(job, "predict", fresh, "--slopes")[0]
        solved = use(job, "solve", fresh, "--for", "x0")[0]
    slopes = [abs(predicted[f"slope_x{d}"] - curve.slope(x, d)) <= 1.96
              * predicted[f"slope_x{d}_sd"] for d in range(kind.inputs)]
    row = solved["row"].astype(int) - 1
    holds = (solved["lower"] <= x[0, row]) & (x[0, row] <= solved["upper"])
    n_solved = len(set(row[np.isfinite(solved["solution"])]))
    return float(np.mean(slopes)), len(set(row[holds])) / n_solved


def branin(x: Table) -> np.ndarray:
    a, b = x["a"], x["b"]
    return ((b - 5.1 * a ** 2 / (4 * np.pi ** 2) + 5 * a / np.pi - 6) ** 2
            + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


def hartmann(x: Table) -> np.ndarray:
    rates = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547],
                        [381, 5743, 8828]]) / 1e4
    points = np.column_stack([x[name] for name in "abc"])[:, None]
    return -np.exp(-(rates * (points - centres) ** 2).sum(axis=2)) @ [1, 1.2, 3, 3.2]


# Each with its least value.
OPTIMA = {"branin": (Simulator(branin, {"a": (-5, 10), "b": (0, 15)}), 0.397887),
          "hartmann": (Simulator(hartmann, dict.fromkeys("abc", (0, 1))), -3.86278)}


def joined(one: Table, other: Table) -> Table:
    return {name: np.r_[one[name], other[name]] for name in one}


def study(simulator: Simulator, seed: int, batches: int, options: Sequence[str],
          settings: Sequence[str] = (), program: Path = MARLIK) -> Table:
    """All of its runs."""
    runs = simulator.latin_hypercube(5 * len(simulator.ranges), seed)
    for _ in range(batches):
        with default_job(runs, [*QUICK, *settings], program) as job:
            chosen = use(job, "next", None, "-n", 4, *options)[0]
        runs = joined(runs, {**chosen, "output": simulator.function(chosen)})
    return runs


def shortfall(name: str, seed: int, settings: Sequence[str] = (), program: Path = MARLIK) -> float:
    simulator, least = OPTIMA[name]
    return float(study(simulator, seed, 6, ["--minimise"], settings, program)["output"].min()
                 - least)


def error_ratio(name: str, seed: int, settings: Sequence[str]) -> float:
    simulator = OPTIMA[name][0]
    chosen = study(simulator, seed, 3, [], settings)
    first = rows_of(chosen, slice(-12))
    errors = []
    for runs in chosen, joined(first, simulator.latin_hypercube(12, seed)):
        with default_job(runs, [*QUICK, *settings]) as job:
            errors.append(job.score(simulator.fresh_points()).rmse)
    return errors[0] / errors[1]


Rows = Iterator[list[object]]


def measure_coverage(options: argparse.Namespace) -> Rows:
    for name, kind in KINDS.items():
        rates = np.mean(side_by_side(lambda seed: coverage(kind, seed, options.settings),
                                     range(options.sets), options), axis=0)
        for what, rate in zip(("slopes", "solve"), rates):
            yield [what, name, Bounded(rate, LEAST_RATE, MOST_RATE, ".1%")]


def measure_optimum(options: argparse.Namespace) -> Rows:
    for name in OPTIMA:
        found = np.array(side_by_side(lambda seed: shortfall(name, seed, options.settings),
                                      range(options.trials), options))
        yield ["optimum", f"{name}, at worst {found.max():.2g}",
               Bounded(int(np.sum(found <= NEAR_ENOUGH)), least=options.trials)]


def measure_learning(options: argparse.Namespace) -> Rows:
    for name in OPTIMA:
        ratios = side_by_side(lambda seed: error_ratio(name, seed, options.settings),
                              range(options.trials), options)
        yield ["learning", name, Bounded(float(np.exp(np.mean(np.log(ratios)))))]


def measure_speed(options: argparse.Namespace) -> Rows:
    for inputs in 1, 3, 8:
        curve = Curve(Kind(1000, inputs), 0)
        train, fresh = curve.draw(1000)[1], curve.draw(1000)[1]
        for is_exact in False, True:
            models = ["models=[{family: gp}]"] * is_exact
            with default_job(train, [*QUICK, *models, *options.settings]) as job:
                case = f"{inputs} inputs, {'an exact gp' if is_exact else 'the default grid'}"
                for command in ("predict --slopes", "solve --for x0", "next -n 4",
                                "next -n 4 --minimise"):
                    name, *more = command.split()
                    seconds = use(job, name, None if name == "next" else fresh, *more)[1]
                    yield ["speed", f"{command}: {case}", Bounded(seconds, most=1, form=".2f")]


PARTS: dict[str, Callable[[argparse.Namespace], Rows]] = {
    "coverage": measure_coverage, "optimum": measure_optimum, "learning": measure_learning,
    "speed": measure_speed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=int, default=60, help="curves of each kind")
    parser.add_argument("--trials", type=int, default=8, help="studies of each function")
    options = parse_options(parser, PARTS)
    finish(["measure", "case", "figure"],
           (row for name in options.names for row in PARTS[name](options)))


if __name__ == "__main__":
    main()
