#!/usr/bin/python3
"""How memory and time scale: wide models on a group, long data, growth, and `marlik plan`."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

import h5py
import numpy as np

from measure import MARLIK, Measurement, hardware, print_table, time_job, write_workload

Config = dict[str, Any]
MEGABYTES = {"kB": 1e-3, "MB": 1.0, "GB": 1e3, "TB": 1e6}


class Row(NamedTuple):
    case: str
    measured: str
    target: str
    met: bool


def legendre(degrees: object) -> list[Config]:
    return [{"family": "legendre", "degree": degrees}]


def gaussians(count: int) -> list[Config]:
    """Models of one size that share no design matrix."""
    return [{"family": "gaussian", "count": 10, "width": np.linspace(1, 2, count).tolist()}]


def figures(plan: str, line: str, units: dict[str, float]) -> list[float]:
    """Every quantity on that line of a plan."""
    text = re.findall(rf"^{line} .*", plan, re.MULTILINE)[0]
    return [float(number) * units[unit] for number, unit in re.findall(r"([\d.]+) (\w+)", text)]


class Bench:
    """Makes data files on demand, and sets the plan of every job that it runs beside its peak."""

    def __init__(self, folder: Path, scale: float) -> None:
        self.folder, self.scale = folder, scale
        self.files: dict[tuple[int, int], Config] = {}
        self.plans: list[tuple[str, float, float]] = []

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def data(self, rows: int, inputs: int) -> Config:
        if (rows, inputs) not in self.files:
            path = self.folder / f"rows_{rows}_{inputs}.h5"
            self.files[rows, inputs] = write_workload(path, self.scaled(rows), inputs)
        return self.files[rows, inputs]

    def text(self, rows: int, inputs: int) -> Config:
        path = self.folder / "rows.csv"
        with h5py.File(self.data(rows, inputs)["file"]) as file:
            np.savetxt(path, np.column_stack([file["x"], file["t"]]), fmt="%.6f", delimiter=",",
                       header=",".join([*(f"x{d}" for d in range(inputs)), "t"]), comments="")
        return {"file": str(path), "target": "t"}

    def planned_megabytes(self, config: Config, ranks: int) -> float:
        path = self.folder / "plan.yaml"
        path.write_text(json.dumps(config))
        plan = subprocess.run([str(MARLIK), "plan", str(path), "--ranks", str(ranks)],
                              stdout=subprocess.PIPE, text=True, check=True).stdout
        return figures(plan, "memory", MEGABYTES)[0]

    def run(self, name: str, config: Config, ranks: int = 2) -> Measurement:
        planned = self.planned_megabytes(config, ranks)
        measurement = time_job(config, self.folder, ranks)
        self.plans.append((f"{name}, on {ranks}", planned, measurement.peaks[0]))
        print(f"{name}, on {ranks}: {measurement.peaks[0]:.0f} MB, planned {planned:.0f} MB",
              file=sys.stderr)
        return measurement


def wide(bench: Bench) -> Iterator[Row]:
    config = {"data": bench.data(12_000, 6), "replicates": 0,
              "models": [{"family": "gaussian", "count": bench.scaled(1000), "width": 0.5}]}
    alone = bench.run("wide", config, ranks=1)
    group = bench.run("wide, one group", {**config, "resources": {"group_size": 4}}, ranks=4)
    share = group.peaks[0] / alone.peaks[0]
    yield Row("12,000 rows, M = 6,000, 4 ranks in one group",
              f"{group.peaks[0]:.0f} MB, {share:.0%} of one rank's {alone.peaks[0]:.0f} MB "
              f"({group.seconds:.0f} s and {alone.seconds:.0f} s)", "at most 45%", share <= 0.45)


def long(bench: Bench) -> Iterator[Row]:
    config = {"data": bench.data(20_000_000, 4), "models": legendre("1..4"), "replicates": 0}
    pairs = [[bench.run("long", config, ranks) for ranks in (1, 2)]]
    pairs += [[time_job(config, bench.folder, ranks) for ranks in (1, 2)] for _ in range(4)]
    one, two = sorted(pairs, key=lambda pair: pair[0].seconds / pair[1].seconds)[2]
    peak, speedup = max(one.peaks + two.peaks), one.seconds / two.seconds
    yield Row("20 million rows, 4 inputs, legendre 1..4", f"{peak:.0f} MB a rank",
              "at most 400 MB", peak <= 400)
    yield Row("the same, 2 ranks against one",
              f"{speedup:.2f}× ({two.seconds:.1f} s and {one.seconds:.1f} s)", "at least 1.7×",
              speedup >= 1.7)
    replicated = bench.run("long, 20 replicates", {**config, "replicates": 20})
    yield Row("the same with 20 replicates",
              f"{replicated.peaks[0]:.0f} MB a rank ({replicated.seconds:.1f} s)", "at most 1 GB",
              replicated.peaks[0] <= 1000)


def growth(bench: Bench) -> Iterator[Row]:
    base = {"data": bench.data(200_000, 3), "models": gaussians(4), "replicates": 40}
    tenfold: dict[str, Config] = {"rows": {"data": bench.data(2_000_000, 3)},
                                  "replicates": {"replicates": 400},
                                  "models": {"models": gaussians(40)}}
    seconds = float(np.median([time_job(base, bench.folder).seconds for _ in range(3)]))
    for name, change in tenfold.items():
        ratio = bench.run(f"10× the {name}", {**base, **change}).seconds / seconds
        yield Row(f"10× the {name}", f"{ratio:.1f}× the time of {seconds:.2f} s", "at most 11×",
                  ratio <= 11)


def shapes(bench: Bench) -> Iterator[Row]:
    """More jobs for the plan, each large in another way."""
    sweep = [{"method": "ridge", "ln_lambda": {"from": -5, "to": 5, "count": 30}}]

    def narrow_gaussians(rows: int, count: int, **changes: object) -> Config:
        return {"data": bench.data(rows, 6), "replicates": 0, **changes,
                "models": [{"family": "gaussian", "count": bench.scaled(count), "width": 0.5}]}

    least_squares = [{"method": "least_squares"}]
    degree = 8 if bench.scale >= 1 else 3
    bench.run("12,000 rows, M = 3,002",
              {"data": bench.data(12_000, 6), "models": legendre(degree), "replicates": 0})
    bench.run("300 rows, M = 3,600", narrow_gaussians(300, 600))
    for ranks in 2, 7:
        bench.run("6,000 rows, M up to 1,715, 4 replicates",
                  {"data": bench.data(6000, 6), "models": legendre(f"1..{degree - 1}"),
                   "replicates": 4}, ranks)
    bench.run("1,200 rows, M = 3,000, every leverage near 1",
              narrow_gaussians(1200, 500, prior={"alpha": 1, "beta": 1e13}))
    bench.run("4,000 rows, M = 3,000, least squares",
              narrow_gaussians(4000, 500, estimators=least_squares))
    bench.run("300 rows, M = 5,400, least squares, one group",
              narrow_gaussians(300, 900, estimators=least_squares, resources={"group_size": 2}))
    bench.run("300 rows, M = 3,000, lasso",
              narrow_gaussians(300, 500, estimators=[{"method": "lasso", "ln_lambda": 2}]))
    bench.run("10,000 rows of 2,500 inputs",
              {"data": bench.data(10_000, 2500), "models": [{"family": "linear"}], "replicates": 0})
    bench.run("300 rows, 4 models of M = 2,400, all kept",
              {"data": bench.data(300, 6), "replicates": 0, "output": {"keep_models": "all"},
               "models": [{"family": "gaussian", "count": bench.scaled(400),
                           "width": [1, 2, 4, 8]}]})
    bench.run("100 rows, 401 models of M = 300 to 700, all kept",
              {"data": bench.data(100, 1), "replicates": 2, "output": {"keep_models": "all"},
               "models": [{"family": "gaussian",
                           "count": f"{bench.scaled(300)}..{bench.scaled(700)}"}]}, 1)
    bench.run("5 million rows of text",
              {"data": bench.text(5_000_000, 4), "models": legendre("1..2"), "replicates": 0})
    generate = {"function": "sine", "rows": 25, "noise": 0.3}
    bench.run("100 models, 100,000 replicates",
              {"data": {"generate": generate}, "replicates": bench.scaled(100_000),
               "models": [{"family": "gaussian", "count": "2..6",
                           "width": np.linspace(1, 3, 20).tolist()}]})
    bench.run("30 estimators, 30,000 replicates",
              {"data": {"generate": generate}, "replicates": bench.scaled(30_000),
               "models": [{"family": "gaussian", "count": 24}], "estimators": sweep})
    yield from ()


CASES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "wide": wide, "long": long, "growth": growth, "shapes": shapes}


def plan_row(plans: list[tuple[str, float, float]]) -> Row:
    least = min(planned / peak for _, planned, peak in plans)
    most = max((planned / peak for _, planned, peak in plans if peak > 200), default=0)
    large = f"; above 200 MB, at most {most:.2f}×" if most else ""
    return Row("`plan` against the measured peak", f"at least {least:.2f}×{large}", "1 to 1.5×",
               least >= 1 and most <= 1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE",
                        help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--scale", type=float, default=1,
                        help="shrink the jobs, to try the script; the targets then mean nothing")
    arguments = parser.parse_args()
    for name in set(arguments.cases) - set(CASES):
        parser.error(f"no case is called {name}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.scale)
        rows = [row for name in arguments.cases or CASES for row in CASES[name](bench)]
    rows.append(plan_row(bench.plans))
    print(f"{hardware()}, scale {arguments.scale:g}\n")
    print_table(["case", "measured", "target", "met"],
                [[*row[:3], "yes" if row.met else "NO"] for row in rows])
    print_table(["job and ranks", "plan, MB", "peak, MB", "ratio"],
                [[*each, each[1] / each[2]] for each in bench.plans])
    raise SystemExit(0 if arguments.scale != 1 or all(row.met for row in rows) else 1)


if __name__ == "__main__":
    main()
