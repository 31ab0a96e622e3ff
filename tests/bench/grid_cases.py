#!/usr/bin/python3
"""Tables on which a default grid can go wrong, and that are too slow for the tests."""

import argparse
import math
from typing import Iterator

import numpy as np

from held_out import (Bounded, Score, Table, default_job, finish, mean_of, parse_options, score,
                      side_by_side)
from simulators import SIMULATORS

Rows = Iterator[list[object]]
RIDGE = "models={family: linear}"


def friedman_rows(rows: int, inputs: int, noise: float) -> Table:
    """Friedman's first function, of the first five inputs. Fewer rows are a prefix of more."""
    x = np.random.default_rng([inputs, int(noise)]).random((rows, inputs))
    t = (10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3]
         + 5 * x[:, 4])
    return {"x": x, "t": t + noise * np.random.default_rng(0).standard_normal(rows)}


def rough_rows(rows: int, noise: float) -> Table:
    """Ripples, a crease and a step in four inputs, which no few centres can follow."""
    x = np.random.default_rng([4, noise > 0]).random((rows, 4))
    a, b, c, d = x.T
    t = np.sin(9 * a * b) + 3 * abs(c - d) * np.cos(8 * a + 5 * d) + (b + c > 1)
    return {"x": x, "t": t + noise * np.random.default_rng(0).standard_normal(rows)}


def spectra_rows(rows: int, points: int, seed: int) -> Table:
    """Mixtures of eight overlapping peaks. The target, of sd 3, is the size of the sixth."""
    random = np.random.default_rng([seed, rows, points])
    peaks = np.exp(-((np.linspace(0, 1, points) - np.linspace(0.1, 0.9, 8)[:, None]) / 0.06) ** 2)
    sizes = random.standard_normal((rows, 8))
    return {"x": sizes @ peaks + 0.1 * random.standard_normal((rows, points)),
            "t": 3 * sizes[:, 5] + 0.1 * random.standard_normal(rows)}


def calibration_rows(bend: float, seed: int) -> Table:
    x = np.linspace(0, 4000, 21)
    noise = 0.002 * np.random.default_rng(seed).standard_normal(len(x))
    return {"x": x, "y": 0.1 + 2.5e-3 * x + bend * x ** 2 + noise}


def friedman(options: argparse.Namespace) -> Rows:
    """The error on new rows, noise included. More rows must never make it worse."""
    def score_shape(shape: tuple[int, int]) -> Score:
        return score(friedman_rows(*shape, 1), friedman_rows(5000, shape[1], 0), options.settings)
    shapes = [(3000, 10), (30_000, 10), (300_000, 10), (100_000, 20), (5000, 50)]
    shapes = [shape for shape in shapes if shape[0] <= options.most_rows]
    bounds: dict[int, float] = {}
    for (rows, inputs), found in zip(shapes, side_by_side(score_shape, shapes, options)):
        error = math.hypot(1, found.rmse)
        yield [f"Friedman, {rows:,} × {inputs}: RMSE",
               Bounded(error, most=bounds.get(inputs, 1.1), form=".4f"), found.cpu_seconds,
               found.best]
        bounds[inputs] = min(error, 1.1)


def more_rows(options: argparse.Namespace) -> Rows:
    """On each side of the numbers of rows at which the grid could be cut. The sample that tunes a
    process moves its error by a few percent, so each side is the mean of three sizes."""
    def error_of(case: tuple[str, int]) -> Score:
        name, rows = case
        if name == "rough":
            return score(rough_rows(rows, 0.2), rough_rows(5000, 0), options.settings)
        return score(SIMULATORS[name].latin_hypercube(rows, 0), SIMULATORS[name].fresh_points(),
                     options.settings)
    for name, sizes in (("ishigami", (400, 800)), ("wing_weight", (1500, 3000)),
                        ("rough", (60_000, options.most_rows))):
        few, many = (mean_of(side_by_side(error_of, [(name, rows + step * rows // 100)
                                                     for step in (-2, 0, 2)], options))
                     for rows in sizes)
        yield [f"{name}: RMSE from {sizes[1]:,} rows over that from {sizes[0]:,}",
               Bounded(many.rmse / few.rmse, most=1, form=".3f"), many.cpu_seconds, many.best]


def spectra(options: argparse.Namespace) -> Rows:
    for rows, points in (100, 500), (300, 5000):
        train, test = spectra_rows(rows, points, 0), spectra_rows(500, points, 1)
        found = score(train, test, options.settings)
        yield [f"{rows} spectra of {points:,} points: RMSE over the ridge fit's",
               Bounded(found.rmse / score(train, test, [RIDGE]).rmse, most=1.05),
               found.cpu_seconds, found.best]


def calibration(options: argparse.Namespace) -> Rows:
    for bend, least, most in (2e-9, -math.inf, 0.15), (0, 0.9, math.inf):
        def line_wins(seed: int) -> tuple[bool, float]:
            with default_job(calibration_rows(bend, seed), options.settings) as job:
                return job.results["n_basis"][job.best] == 1, job.cpu_seconds
        share, seconds = np.mean(side_by_side(line_wins, range(options.sets), options), axis=0)
        yield [f"a line plus {bend:g} x²: the line wins", Bounded(share, least, most, ".0%"),
               seconds, ""]


CASES = {case.__name__: case for case in (friedman, more_rows, spectra, calibration)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200, help="of calibration curves")
    parser.add_argument("--most-rows", type=int, default=300_000, help="of the longest tables")
    options = parse_options(parser, CASES)
    finish(["case", "measured", "CPU s a job", "best"],
           (row for name in options.names for row in CASES[name](options)))


if __name__ == "__main__":
    main()
