#!/usr/bin/python3
"""The default job on six UCI tables, with the splits of Hernández-Lobato and Adams (2015).

The folder holds NAME.csv, with the target last, and NAME.test.txt, each line of which lists one
split's test rows, from 0. Figures are means over the splits.
"""

import argparse
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from held_out import Bounded, Score, finish, mean_of, parse_options, read_csv, score, side_by_side
from measure import ROOT


class Goal(NamedTuple):
    splits: int
    rmse: float
    log_density: float


GOALS = {"yacht": Goal(20, 0.33, 0.85), "energy": Goal(20, 0.35, -0.12),
         "concrete": Goal(20, 3.95, -2.55), "wine": Goal(20, 0.61, -0.93),
         "power": Goal(5, 3.70, -2.72), "protein": Goal(1, 4.00, -2.78)}
COVERAGE = 0.91, 0.98


def measure(name: str, options: argparse.Namespace) -> list[object]:
    goal = GOALS[name]
    table = read_csv(options.folder / f"{name}.csv")
    splits = (options.folder / f"{name}.test.txt").read_text().splitlines()

    def score_split(line: str) -> Score:
        is_test = np.isin(np.arange(len(table[list(table)[-1]])), np.array(line.split(), int))
        train, test = ({column: values[rows] for column, values in table.items()}
                       for rows in (~is_test, is_test))
        return score(train, test, options.settings)
    scores = side_by_side(score_split, splits[:min(goal.splits, options.splits)], options)
    mean = mean_of(scores)
    return [name, len(scores), Bounded(mean.rmse, most=goal.rmse),
            Bounded(mean.log_density, least=goal.log_density),
            Bounded(mean.coverage, *COVERAGE, ".1%"), mean.cpu_seconds, mean.best]


def main() -> None:
    data = Path(os.environ.get("MARLIK_DATA", ROOT.parent / "shared" / "data"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=data / "uci",
                        help="default: $MARLIK_DATA/uci")
    parser.add_argument("--splits", type=int, default=20,
                        help="at most so many; the bounds are for all")
    options = parse_options(parser, GOALS)
    if not options.folder.is_dir():
        parser.error(f"there is no folder {options.folder}")
    finish(["table", "splits", "RMSE", "log density", "covered", "CPU s a job", "most often best"],
           (measure(name, options) for name in options.names))


if __name__ == "__main__":
    main()
