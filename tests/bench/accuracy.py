#!/usr/bin/python3
"""The default job on public tables. The folder holds NAME.csv, with the target last, and
NAME.test.txt, each line of which lists one split's test rows, from 0.

By default these are six UCI tables, with the splits of Hernández-Lobato and Adams (2015), and
figures are means over the splits. With --suite they are the tables that the folder's index.csv
lists, with CatBoost's error. That is the RMSE over all splits, in units of the test targets' sd.
"""

import argparse
from pathlib import Path
from typing import Iterator, NamedTuple

import numpy as np

from held_out import (Bounded, Score, add_program_option, default_job, finish, mean_of,
                      parse_options, read_csv, rows_of, side_by_side, target_of)
from measure import DATA


class Goal(NamedTuple):
    splits: int
    rmse: float
    log_density: float


# Within 3% and 0.1 of version 0.2. Wine, whose copied rows flatter it, has the published figures.
GOALS = {"yacht": Goal(20, 0.278, 1.01), "energy": Goal(20, 0.296, 0.03),
         "concrete": Goal(20, 3.96, -2.50), "wine": Goal(20, 0.61, -0.89),
         "power": Goal(5, 2.87, -2.32), "protein": Goal(1, 3.77, -2.72)}
COVERAGE = 0.91, 0.98
MEAN_RATIO, WORST_RATIO = 0.860, 1.15  # of the suite's errors to CatBoost's


def score_splits(name: str, n_splits: int, settings: list[str],
                 options: argparse.Namespace) -> tuple[list[Score], list[np.ndarray]]:
    """Each split's score, and its test targets."""
    table = read_csv(options.folder / f"{name}.csv")
    lines = (options.folder / f"{name}.test.txt").read_text().splitlines()[:n_splits]
    splits = [np.isin(np.arange(len(target_of(table))), np.array(line.split(), int))
              for line in lines]

    def score_split(is_test: np.ndarray) -> Score:
        with default_job(rows_of(table, ~is_test), [*settings, *options.settings], options.program,
                         "train.csv" if options.suite else "train.h5") as job:
            return job.score(rows_of(table, is_test))
    return side_by_side(score_split, splits, options), [target_of(table)[rows] for rows in splits]


def measure_uci(name: str, options: argparse.Namespace) -> list[object]:
    goal = GOALS[name]
    scores, _ = score_splits(name, min(goal.splits, options.splits), [], options)
    mean = mean_of(scores)
    return [name, len(scores), Bounded(mean.rmse, most=goal.rmse),
            Bounded(mean.log_density, least=goal.log_density),
            Bounded(mean.coverage, *COVERAGE, ".1%"), mean.cpu_seconds, mean.best]


def measure_suite(catboost: dict[str, float],
                  options: argparse.Namespace) -> Iterator[list[object]]:
    ratios, seconds = {}, []
    for name in options.names:
        scores, targets = score_splits(name, options.splits, ["effects=false"], options)
        mean_square = np.average([each.rmse ** 2 for each in scores],
                                 weights=list(map(len, targets)))
        rmse, mean = np.sqrt(mean_square) / np.concatenate(targets).std(), mean_of(scores)
        ratios[name] = rmse / catboost[name]
        seconds.append(mean.cpu_seconds)
        yield [name, len(scores), f"{rmse:.4f}", f"{ratios[name]:.3f}",
               Bounded(mean.coverage, *COVERAGE, ".1%"), mean.cpu_seconds, mean.best]
    mean_ratio, mean_seconds = np.exp(np.log([list(ratios.values()), seconds]).mean(axis=1))
    yield ["geometric mean", "", "", Bounded(mean_ratio, most=MEAN_RATIO, form=".3f"), "",
           mean_seconds, ""]
    worst = options.names[np.argmax(list(ratios.values()))]
    yield [f"worst: {worst}", "", "", Bounded(ratios[worst], most=WORST_RATIO, form=".3f"), "", "",
           ""]


def main() -> None:
    place = argparse.ArgumentParser(add_help=False)  # comes first, as it decides the tables' names
    place.add_argument("--suite", action="store_true", help="ordinary tables, against CatBoost")
    place.add_argument("--folder", type=Path, help="default: uci or suite in $MARLIK_DATA")
    chosen, _ = place.parse_known_args()
    folder = chosen.folder or DATA / ("suite" if chosen.suite else "uci")
    catboost = {}
    if chosen.suite:
        if not (folder / "index.csv").is_file():
            place.error(f"there is no file {folder / 'index.csv'}")
        index = read_csv(folder / "index.csv")
        catboost = dict(zip(index["name"], index["catboost"]))

    parser = argparse.ArgumentParser(description=__doc__, parents=[place])
    parser.set_defaults(folder=folder)
    parser.add_argument("--splits", type=int, default=20,
                        help="at most so many; the bounds and CatBoost's errors are for all")
    add_program_option(parser)
    options = parse_options(parser, catboost or GOALS)
    if not folder.is_dir():
        parser.error(f"there is no folder {folder}")
    if options.splits < 1:
        parser.error("--splits must be at least 1")
    finish(["table", "splits", "RMSE", "÷ CatBoost's" if catboost else "log density", "covered",
            "CPU s a job", "most often best"],
           measure_suite(catboost, options) if catboost
           else (measure_uci(name, options) for name in options.names))


if __name__ == "__main__":
    main()
