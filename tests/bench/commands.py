#!/usr/bin/python3
"""Every command on a table with a category, groups and a skewed target, and on ten times as much of
each kind; then default jobs. Each job is set beside its plan. Prints Markdown."""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np
import pandas as pd

from grid_cases import friedman_rows
from held_out import Bounded, write_table
from measure import MARLIK, ROOT, Measurement, hardware, print_table, time_job
from scaling import MEGABYTES, figures
from speed_tuned import UCI

SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0}
MODELS = [{"family": "linear"},
          {"family": "legendre", "degree": 4, "interactions": 1, "shrinkage": "relevance"}]
FROM_PYTHON = """import sys, time, marlik, pandas
rows = pandas.read_csv(sys.argv[2])
began = time.perf_counter()
marlik.open(sys.argv[1]).predict(rows)
print(time.perf_counter() - began)"""


class Size(NamedTuple):
    rows: int = 20_000
    inputs: int = 5
    levels: int = 20
    replicates: int = 50


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_field_table(path: Path, size: Size, seed: int) -> Path:
    random = np.random.default_rng(seed)
    x, site = random.random((size.rows, size.inputs)), random.integers(size.levels, size=size.rows)
    frame = pd.DataFrame(x.round(5), columns=[f"x{d}" for d in range(size.inputs)])
    frame["site"] = [f"s{level}" for level in site]
    frame["subject"] = np.arange(size.rows) // 10
    frame["t"] = np.exp(np.sin(3 * x[:, :4]).sum(axis=1) + 0.5 * np.sin(site)
                        + 0.2 * random.standard_normal(size.rows)).round(5)
    frame.to_csv(path, index=False)
    return path


def time_command(*words: object) -> tuple[Cost, str]:
    with tempfile.NamedTemporaryFile("r") as peak:
        began = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, words)],
                              capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if done.returncode != 0:
            raise SystemExit(f"{words[:2]} gave exit {done.returncode}:\n{done.stderr}")
        return Cost(seconds, int(peak.read()) * 1024 / 1e6), done.stdout


def watch_job(config: dict[str, Any], folder: Path, ranks: int) -> tuple[Measurement, float]:
    """Also the most megabytes that its files were seen to take together."""
    most = 0
    with ThreadPoolExecutor() as threads:
        job = threads.submit(time_job, config, folder, ranks)
        while not job.done():
            wait([job], timeout=0.02)
            with suppress(FileNotFoundError):  # renamed since it was listed
                most = max(most, sum(file.stat().st_size for file in folder.glob("results*")))
    return job.result(), most / 1e6


class Jobs:
    """Runs jobs, and keeps a row for each of how its plan compares."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows: list[list[object]] = []

    def run(self, name: str, config: dict[str, Any], ranks: int = 2) -> dict[str, Cost]:
        job, disk = watch_job(config, self.folder, ranks)
        planning, plan = time_command(MARLIK, "plan", self.folder / "job.yaml", "--ranks", ranks)
        times = figures(plan, "time", SECONDS)
        nearest = min(max(job.seconds, times[0]), times[-1])
        self.rows.append([
            name, ranks, job.seconds, Bounded(nearest / job.seconds, 0.5, 2),
            job.peaks[0], Bounded(figures(plan, "memory", MEGABYTES)[0] / job.peaks[0], least=1),
            disk, Bounded(figures(plan, "disk", MEGABYTES)[0] / disk, least=1)])
        print(*self.rows[-1], file=sys.stderr)
        return {"run": Cost(job.seconds, job.peaks[0]), "plan": planning}


def time_commands(name: str, size: Size, jobs: Jobs) -> dict[str, Cost]:
    folder = jobs.folder
    old, new = (write_field_table(folder / f"{seed}.csv", size, seed) for seed in (1, 2))
    results, out = folder / "results.h5", folder / "out.csv"
    costs = jobs.run(name, {
        "data": {"file": str(old), "target": "t", "group_by": "subject", "transform": "log"},
        "models": MODELS, "replicates": size.replicates})
    commands = {
        "predict": [MARLIK, "predict", results, new, "-o", out],
        "kernel": [MARLIK, "kernel", results, old, "--at", "0.5," * size.inputs + "s1", "-o", out],
        "update": [MARLIK, "update", results, new, "-o", folder / "updated.h5", "--overwrite"],
        "effects": [MARLIK, "effects", results],
        "report": [MARLIK.with_name("marlik-report"), results, "-o", folder / "page.html"]}
    costs |= {command: time_command(*words)[0] for command, words in commands.items()}
    whole, seconds = time_command("env", f"PYTHONPATH={ROOT / 'src' / 'python'}",
                                  sys.executable, "-c", FROM_PYTHON, results, new)
    return costs | {"Python and C": Cost(float(seconds), whole.megabytes)}


def growth(jobs: Jobs) -> Iterator[Bounded]:
    base = time_commands("field table", Size(), jobs)
    table: list[list[object]] = [[command, f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"]
                                 for command, cost in base.items()]
    for kind, count in Size()._asdict().items():
        tenfold = time_commands(f"10× the {kind}", Size()._replace(**{kind: 10 * count}), jobs)
        for row, own, other in zip(table, tenfold.values(), base.values()):
            ratios = [Bounded(a / b, most=11) for a, b in zip(own, other)]
            row.append(", ".join(f"{ratio.value:.1f}" for ratio in ratios))
            yield from ratios
    print_table(["command", "time and memory", *(f"10× the {kind}" for kind in Size._fields)],
                table)


def concrete(jobs: Jobs) -> Iterator[Bounded]:
    config = {"data": {"file": str(UCI / "concrete.csv"), "target": "strength"}}
    pairs = [[jobs.run("default, concrete", config, ranks)["run"].seconds for ranks in (1, 2)]
             for _ in range(3)]
    ratio = Bounded(float(np.median([one / two for one, two in pairs])), least=1.7)
    print(f"On concrete, two ranks against one: {ratio}\n")
    yield ratio


def protein(jobs: Jobs) -> Iterator[Bounded]:
    path = UCI / "protein.csv"
    jobs.run("default, protein", {"data": {"file": str(path),
                                           "target": pd.read_csv(path, nrows=1).columns[-1]}})
    yield from ()


def million(jobs: Jobs) -> Iterator[Bounded]:
    path = write_table(friedman_rows(1_000_000, 10, 1), jobs.folder / "million.h5")
    jobs.run("default, a million rows × 10", {"data": {"file": str(path), "target": "t"}})
    yield from ()


def broad(jobs: Jobs) -> Iterator[Bounded]:
    for name, size in ("250 inputs", Size(2000, 250)), ("1,000 levels", Size(5000, levels=1000)):
        path = write_field_table(jobs.folder / "broad.csv", size, 1)
        jobs.run(f"default, {name}",
                 {"data": {"file": str(path), "target": "t", "exclude": ["subject"]}})
    yield from ()


CASES = {case.__name__: case for case in (growth, concrete, protein, million, broad)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; default all")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case is called {', '.join(unknown)}")
    print(f"{hardware()}. Bounds are in brackets.\n")
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(Path(folder))
        bounded = [each for name in options.cases or CASES for each in CASES[name](jobs)]
    print_table(["job", "ranks", "s", "plan's time over that", "peak, MB", "plan's over that",
                 "disk, MB", "plan's over that"], jobs.rows)
    bounded += [cell for row in jobs.rows for cell in row if isinstance(cell, Bounded)]
    if not all(each.is_met for each in bounded):
        raise SystemExit("A figure missed its bound.")


if __name__ == "__main__":
    main()
