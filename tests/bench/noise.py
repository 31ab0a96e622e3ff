#!/usr/bin/python3
"""The default job on targets that are pure noise of variance 1, in which it must find nothing.

`fooled` is the share of sets in which some model leads the constant by 3 nats. The loss is the
mean `expected_loss` of the tuned model for which that is least; below 1, it would flatter.
"""

import argparse
import math
from collections import defaultdict
from statistics import fmean

import numpy as np

from held_out import Bounded, Table, default_job, finish, parse_options, side_by_side

SHAPES = {f"{rows}x{inputs}": (rows, inputs) for rows in (30, 100) for inputs in (1, 15, 500)}
CLEAR_LEAD, MOST_FOOLED = 3, 0.05


def pure_noise(rows: int, inputs: int, seed: int) -> Table:
    """The sample variance is exactly 1, which takes most of the chance out of the loss."""
    random = np.random.default_rng([seed, rows, inputs])
    t = random.standard_normal(rows)
    return {"x": random.random((rows, inputs)), "t": t / t.std(ddof=1)}


def measure(name: str, options: argparse.Namespace) -> list[object]:
    losses: dict[str, list[float]] = defaultdict(list)

    def lead_in(seed: int) -> float:
        replicates = options.replicates if seed < options.loss_sets else 0
        with default_job(pure_noise(*SHAPES[name], seed),
                         [f"replicates={replicates}", *options.settings]) as job:
            results = job.results
            for model, label in enumerate(results["label"].asstr() if replicates else []):
                is_tuned = (results["shrinkage"].asstr()[model] != "uniform"
                            or results["family"].asstr()[model] == "gp")
                losses[label] += [results["expected_loss"][model]] * is_tuned
            return results["log_evidence"][()].max() - results.attrs["constant_log_evidence"]
    leads = np.array(side_by_side(lead_in, range(options.sets), options))
    loss, label = min(((fmean(values), label) for label, values in losses.items() if values),
                      default=(math.nan, ""))
    return [*SHAPES[name], len(leads),
            Bounded(fmean(leads >= CLEAR_LEAD), most=MOST_FOOLED, form=".0%"), leads.max(),
            Bounded(loss, least=1) if label else "", label]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--loss-sets", type=int, default=10, help="those that have replicates")
    parser.add_argument("--replicates", type=int, default=20)
    options = parse_options(parser, SHAPES)
    finish(["rows", "inputs", "sets", "fooled", "greatest lead", "least loss", "of"],
           (measure(name, options) for name in options.names))


if __name__ == "__main__":
    main()
