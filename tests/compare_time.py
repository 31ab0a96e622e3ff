"""The jobs of compare.py --cpu, which take a few seconds each, and how they are timed.

Each has one rank: ranks that wait for each other spin, so their CPU time measures the load.
"""

import resource
from pathlib import Path
from typing import Callable

from compare_jobs import RIDGE, Job, file_job, in_folder_of, run, waves
from compare_kinds import rough, with_levels
from harness import MARLIK

TUNED = ["relevance", "sparse"]
TIMED_JOBS: dict[str, Callable[[], Job]] = {
    "small": lambda: file_job(waves(100, 1), replicates=30_000, models=[
        {"family": "legendre", "degree": "0..12"}, {"family": "gaussian", "count": "3..16"}]),
    "plain": lambda: file_job(waves(20_000, 4), replicates=150, estimators=[RIDGE], models=[
        {"family": "legendre", "degree": "1..6"}, {"family": "gaussian", "count": [8, 16]}]),
    "tuned": lambda: file_job(rough(400, 4), replicates=10, models=[
        {"family": "legendre", "degree": [5, 8], "shrinkage": TUNED}]),
    "exact": lambda: file_job(rough(400, 4), replicates=10, models=[
        {"family": "gp", "form": ["two_scale", "product"]}]),
    "centres": lambda: file_job(rough(10_000, 2), replicates=10, models=[
        {"family": "gp", "centres": 200}]),
    "grouped": lambda: file_job(
        with_levels(rough(600, 3), "g", 40), replicates=60, data={"exclude": ["g"]},
        output={"keep_models": "all"},
        models=[{"family": "legendre", "degree": [4, 7], "shrinkage": ["uniform", *TUNED]},
                {"family": "gp"}]),
    "default": lambda: file_job(rough(250, 4), replicates=10),
}


def cpu_seconds(program: Path, job: Job) -> float:
    """User and system time of one run, with that of its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = run(program, job, "--overwrite")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert process.returncode == 0, f"{program} gave exit {process.returncode}: {process.stderr}"
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def best_seconds(reference: Path, job: Job, n_runs: int) -> tuple[float, float]:
    """Of the reference and of this build. They take turns, so that both meet the same load."""
    with in_folder_of(job):
        old, new = zip(*[(cpu_seconds(reference, job), cpu_seconds(MARLIK, job))
                         for _ in range(n_runs)])
    return min(old), min(new)


def compare_times(reference: Path, names: list[str], n_runs: int, limit: float) -> int:
    def print_row(name: str, old: float, new: float) -> None:
        print(f"{name:10}{old:10.2f}{new:10.2f}{new / old:8.3f}", flush=True)

    print(f"{'CPU s':10}{'reference':>10}{'this':>10}{'ratio':>8}")
    seconds = {}
    for name in names:
        seconds[name] = best_seconds(reference, TIMED_JOBS[name](), n_runs)
        print_row(name, *seconds[name])
    print_row("total", *map(sum, zip(*seconds.values())))
    slow = [name for name, (old, new) in seconds.items() if new > limit * old]
    print(f"Over {limit:g} times the reference: {', '.join(slow) or 'none'}.")
    return int(bool(slow))
