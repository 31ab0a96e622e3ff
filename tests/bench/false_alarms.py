#!/usr/bin/python3
"""The default job on positive targets with Gaussian noise of one size and no wrong value.

Each figure is the share of sets in which it changed the error bars, transformed the target or set
a row aside, though none needs it. The exception is Friedman's function on 25 rows: no model
resolves it, so the plain error bars are often wrong, and calibration has no bound there.
"""

import argparse
import math

import numpy as np

from held_out import Bounded, Table, default_job, finish, parse_options, side_by_side

SHAPES = {f"{name}_{rows}": (name, rows) for name in ("sine", "friedman")
          for rows in (25, 200, 2000)}
MOST_MENDED, MOST_SET_ASIDE = 0.03, 0.01


def clean_set(name: str, rows: int, seed: int) -> Table:
    random = np.random.default_rng([seed, rows])
    x, noise = random.random((5, rows)), random.standard_normal(rows)
    if name == "sine":
        return {"x": x[0], "t": 3 + np.sin(2 * np.pi * x[0]) + 0.3 * noise}
    signal = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return {"x": x.T, "t": 4 + signal + noise}


def measure(name: str, options: argparse.Namespace) -> list[object]:
    def alarms_in(seed: int) -> list[float]:
        with default_job(clean_set(*SHAPES[name], seed),
                         ["effects=false", *options.settings]) as job:
            attributes = job.results.attrs
            return ["calibration" in job.results, attributes["transform"] != "none",
                    "set_aside" in attributes, job.cpu_seconds]
    *shares, seconds = np.mean(side_by_side(alarms_in, range(options.sets), options), axis=0)
    bounds = math.inf if name == "friedman_25" else MOST_MENDED, MOST_MENDED, MOST_SET_ASIDE
    return [*SHAPES[name], options.sets,
            *(Bounded(share, most=most, form=".1%") for share, most in zip(shares, bounds)),
            seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=100)
    options = parse_options(parser, SHAPES)
    finish(["function", "rows", "sets", "calibrated", "transformed", "set aside", "CPU s a job"],
           (measure(name, options) for name in options.names))


if __name__ == "__main__":
    main()
