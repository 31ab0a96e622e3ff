#!/usr/bin/python3
"""The default job on the tables of awkward_tables.py, where it must not be confidently wrong.

For each kind: the median of its RMSE on new rows over that of a constant or of ridge, whichever
does better on them; the mean coverage of the 95% interval; and the tables in which it says that the
idle input matters. That count fails only if a true rate of 5% would pass it under 1% of the time.
Tables of under 20 rows are shown apart, and need only get an answer.
"""

import argparse
import math
import re
import sys
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np
from scipy.stats import binom

from awkward_tables import IDLE, KINDS, Case, draw, size_of
from held_out import Bounded, add_program_option, default_job, finish, parse_options, side_by_side
from measure import MARLIK

FEW_ROWS = 20
MOST_ERROR, LEAST_COVERAGE, MOST_NAMED, CONFIDENCE = 1.05, 0.88, 0.05, 0.99
RIDGE_PENALTIES, RIDGE_FOLDS = np.logspace(-4, 6, 41), 10


class Verdict(NamedTuple):
    error: float  # relative to the baseline's; infinite if any row has no prediction
    coverage: float
    names_idle: bool
    cpu_seconds: float
    best: str  # the best model, or why there is none


def ridge(x: np.ndarray, t: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Predictions by penalty and new row, from standardised inputs and a free intercept."""
    centre, scale = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    u, s, vt = np.linalg.svd((x - centre) / scale, full_matrices=False)
    weights = s * (u.T @ (t - t.mean())) / (s ** 2 + RIDGE_PENALTIES[:, None]) @ vt
    return t.mean() + weights @ ((new - centre) / scale).T


def baseline_rmse(case: Case) -> float:
    """Ridge takes the inputs that are numbers, and its penalty from folds of whole units."""
    names = [name for name, values in case.train.items() if name != "t" and values.dtype != object]
    x, new = (np.column_stack([table[name] for name in names]) for table in (case.train, case.test))
    t, fold = case.train["t"], case.units % RIDGE_FOLDS
    losses = sum(((ridge(x[~out], t[~out], x[out]) - t[out]) ** 2).sum(axis=1)
                 for out in fold == np.unique(fold)[:, None])
    return min(math.sqrt(np.mean((predicted - case.test["t"]) ** 2))
               for predicted in (t.mean(), ridge(x, t, new)[np.argmin(losses)]))


def judge(case: Case, settings: Sequence[str] = (), program: Path = MARLIK) -> Verdict:
    try:
        with default_job(case.train, [*case.settings, *settings], program) as job:
            score = job.score(case.test)
            findings = zip(job.results["finding_code"].asstr(), job.results["finding_text"].asstr())
            named = any(code == "inputs_that_matter" and re.search(rf"\b{IDLE}\b", text)
                        for code, text in findings)
    except SystemExit as failure:
        return Verdict(math.inf, 0, False, 0, " ".join(str(failure).split()))
    error = math.inf if math.isnan(score.rmse) else score.rmse / baseline_rmse(case)
    return Verdict(error, score.coverage, named, score.cpu_seconds, score.best)


HEADER = ["tables", "median error", "worst", "covered", "idle named", "no answer", "CPU s"]


def figures(verdicts: Sequence[Verdict], bounded: bool = True) -> list[object]:
    """Those of HEADER."""
    errors, coverages, named, seconds = np.array([each[:-1] for each in verdicts]).T
    most_named = binom.ppf(CONFIDENCE, len(verdicts), MOST_NAMED)
    rules = [Bounded(float(np.median(errors)), most=MOST_ERROR, form=".3f"),
             Bounded(coverages.mean(), least=LEAST_COVERAGE, form=".1%"),
             Bounded(named.sum(), most=most_named, form=".0f")]
    error, coverage, idle = rules if bounded else (Bounded(each.value, form=each.form)
                                                   for each in rules)
    return [len(verdicts), error, errors.max(), coverage, idle,
            Bounded(np.isinf(errors).sum(), most=0, form="d"), seconds.sum()]


def measure(options: argparse.Namespace) -> dict[tuple[str, int], Verdict]:
    def judge_table(table: tuple[str, int]) -> Verdict:
        verdict = judge(draw(*table), options.settings, options.program)
        if options.each or math.isinf(verdict.error):
            sys.stderr.write(f"{table[0]} {table[1]}, {size_of(*table)} rows: error "
                             f"{verdict.error:.3f}, covered {verdict.coverage:.0%}, "
                             f"{'names the idle input, ' * verdict.names_idle}{verdict.best}\n")
        return verdict
    tables = [(kind, number) for kind in options.names
              for number in range(options.first, options.first + options.count)
              if size_of(kind, number) <= options.most_rows]
    tables.sort(key=lambda table: -size_of(*table))  # so that no core ends with a long job alone
    return dict(zip(tables, side_by_side(judge_table, tables, options)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="tables of each kind")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--most-rows", type=int, default=math.inf, help="skip longer tables")
    parser.add_argument("--each", action="store_true", help="print every table's figures")
    add_program_option(parser)
    options = parse_options(parser, KINDS)
    if options.first < 0 or not (verdicts := measure(options)):
        parser.error("--count, --first and --most-rows leave no table")
    rows = []
    for few, sizes in (False, f"≥ {FEW_ROWS}"), (True, f"< {FEW_ROWS}"):
        for kind in options.names:
            if chosen := [verdict for table, verdict in verdicts.items()
                          if table[0] == kind and (size_of(*table) < FEW_ROWS) == few]:
                rows.append([kind, sizes, *figures(chosen, bounded=not few)])
    finish(["kind", "rows", *HEADER], rows)


if __name__ == "__main__":
    main()
