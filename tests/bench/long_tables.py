#!/usr/bin/python3
"""The default job, without replicates or effects, on five long public tables. Each is NAME.csv and
the first split of NAME.test.txt under $MARLIK_DATA, as in accuracy.py."""

import argparse
import math
from typing import NamedTuple

import numpy as np

from held_out import (Bounded, Table, add_program_option, default_job, finish, parse_options,
                      read_csv, rows_of, side_by_side, target_of)
from measure import DATA


class Goal(NamedTuple):
    folder: str
    rmse: float
    in_sds: bool  # of the test targets
    interval_score: float = math.inf


GOALS = {"protein": Goal("uci", 3.22, False), "kin40k": Goal("large", 0.080, True),
         "satellite": Goal("large", 1.52, False, 7.3), "pol": Goal("large", 0.078, True),
         "elevators": Goal("large", 0.362, True)}
COVERAGE = 0.91, 0.98


def read_split(name: str) -> tuple[Table, Table]:
    folder = DATA / GOALS[name].folder
    if not (folder / f"{name}.csv").is_file():
        raise SystemExit(f"there is no file {folder / name}.csv")
    table = read_csv(folder / f"{name}.csv")
    listed = (folder / f"{name}.test.txt").read_text().splitlines()[0].split()
    is_test = np.isin(np.arange(len(target_of(table))), np.array(listed, int))
    return rows_of(table, ~is_test), rows_of(table, is_test)


def measure(name: str, options: argparse.Namespace) -> list[object]:
    goal, (train, test) = GOALS[name], read_split(name)
    with default_job(train, ["effects=false", *options.settings], options.program) as job:
        score = job.score(test)
    unit = target_of(test).std() if goal.in_sds else 1
    return [name, Bounded(score.rmse / unit, most=goal.rmse, form=".4g"),
            Bounded(score.coverage, *COVERAGE, ".1%"),
            Bounded(score.interval_score / unit, most=goal.interval_score), score.log_density,
            score.cpu_seconds, score.best]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_option(parser)
    options = parse_options(parser, GOALS)
    finish(["table", "RMSE", "covered", "interval score", "log density", "CPU s", "best"],
           side_by_side(lambda name: measure(name, options), options.names, options))


if __name__ == "__main__":
    main()
