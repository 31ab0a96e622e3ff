#!/usr/bin/python3
"""Shows whether a change keeps every bit of the results and of what the commands print.

It runs the jobs of compare_jobs.py and compare_kinds.py with build/marlik and with a reference.
What only build/marlik writes is listed. Anything else that differs, provenance aside, gives exit 1.
With --cpu it compares the CPU time of the jobs of compare_time.py instead.
"""

import argparse
import difflib
import fcntl
import fnmatch
import hashlib
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from signal import SIGKILL

import numpy as np
import pytest

sys.path.append(str(Path(__file__).resolve().with_name("job")))
import compare_kinds  # noqa: E402, F401 (adds to JOBS)
from compare_jobs import JOBS, Job, in_folder_of, run  # noqa: E402
from compare_time import TIMED_JOBS, compare_times  # noqa: E402
from harness import (MARLIK, PROVENANCE, ROOT, Results, comparable, difference,  # noqa: E402
                     execute)
from injection import CHECKPOINT, inject  # noqa: E402

Record = dict[str, np.ndarray]  # all that a job gave, by names such as "results.h5:alpha"
Checkpoints = list[bytes]
REFUSED, STOPPED = 2, 75
MAX_LINES = 8  # of differences, for each job or text


def build(revision: str, cache: Path) -> Path:
    git = ["git", "-C", str(ROOT)]
    commit = execute([*git, "rev-parse", "--verify", f"{revision}^{{commit}}"]).stdout.strip()
    folder = cache / commit
    program = folder / "build" / "marlik"
    if not program.exists():
        print(f"Building {commit[:12]} in {folder}", flush=True)
        folder.mkdir(exist_ok=True)
        execute([*git, "archive", "-o", folder / "source.tar", commit])
        execute(["tar", "xf", "source.tar"], cwd=folder)
        execute(["cmake", "-S", folder, "-B", program.parent])
        execute(["cmake", "--build", program.parent, "--target", "marlik", "--parallel",
                 os.cpu_count()], timeout=None)
    return program


def printed(process: subprocess.CompletedProcess, name: str) -> Record:
    if process.returncode != 0:
        raise AssertionError(f"{name} gave exit {process.returncode}: {process.stderr}")
    return {name: np.array(process.stdout.replace(os.getcwd(), "."), dtype=object)}


def stored(stem: str) -> Record:
    """A results file and its rows file. Paths are made relative, since each run has its folder."""
    return {f"{path}:{key}": np.array(value.item().replace(os.getcwd(), "."), dtype=object)
            if value.shape == () and isinstance(value.item(), str) else value
            for path in Path().glob(f"{stem}*.h5")
            for key, value in comparable(Results(path), PROVENANCE).items()}


def answered(process: subprocess.CompletedProcess, name: str) -> Record:
    """A command may refuse a kind of model, and its message is then compared."""
    notes = np.array(process.stderr.replace(os.getcwd(), "."), dtype=object)
    if process.returncode == REFUSED:
        return {f"{name} refusal": notes}
    return {**printed(process, name), f"{name} notes": notes}


def far_corner(results: Results) -> str:
    """The greatest value or last level of each input."""
    if "inputs/levels" not in results:
        return ",".join(map(str, results["inputs/max"]))
    last_levels = results["inputs/levels"][np.cumsum(results["inputs/n_levels"]) - 1]
    return ",".join(np.where(results["inputs/n_levels"] > 0, last_levels,
                             results["inputs/max"].astype(str)))


def use_results(program: Path, job: Job) -> Record:
    new = next(name for name in job.tables if name.startswith("new."))
    point = far_corner(Results("results.h5"))
    commands = {"show": "show results.h5", "show --csv": "show results.h5 --csv",
                "show --config": "show results.h5 --config",
                "show --findings": "show results.h5 --findings",
                "show --coefficients": "show results.h5 --coefficients --csv",
                "effects": "effects results.h5", "effects --csv": "effects results.h5 --csv",
                "basis": f"basis results.h5 {new}",
                "predict": f"predict results.h5 {new} --draws 2",
                "predict best": f"predict results.h5 {new} --model best",
                "kernel": f"kernel results.h5 {new} --at {point}",
                "kernel average": f"kernel results.h5 {new} --at {point} --model average",
                "update": f"update results.h5 {new} -o updated.h5",
                "show updated": "show updated.h5",
                "predict updated": f"predict updated.h5 {new} --draws 2"}
    if "unseen.csv" in job.tables:
        commands |= {"predict unseen": "predict results.h5 unseen.csv --draws 2",
                     "basis unseen": "basis results.h5 unseen.csv",
                     "kernel unseen": f"kernel results.h5 unseen.csv --at {point}",
                     "update unseen": "update results.h5 unseen.csv -o unseen.h5"}
    record = {}
    for name, words in commands.items():
        record.update(answered(execute([program, *words.split()], code=None), name))
    return {**record, **stored("results"), **stored("updated")}


def last_checkpoint(program: Path) -> bytes:
    """That of a run killed at its very end. Only it has digests in place of the replicates."""
    Path("marlik").symlink_to(program)  # the name that inject.c looks for
    execute(["./marlik", "run", "job.yaml", "-o", "killed.h5"], code=-SIGKILL,
            env=inject(SIGKILL, "rename", task_ms=200))
    return Path("killed.h5.checkpoint").read_bytes()


def observe(program: Path, job: Job) -> tuple[Record, Checkpoints]:
    """Runs the job and then every command, in the working directory."""
    limit = ["--set", "resources.time_limit=1e-6"] if job.in_steps else []
    checkpoints = []
    while (process := run(program, job, *limit)).returncode == STOPPED:
        checkpoints.append(CHECKPOINT.read_bytes())
    if process.returncode == REFUSED and program != MARLIK:
        return {}, []
    assert bool(checkpoints) == job.in_steps, process.stderr
    if job.in_steps:
        checkpoints.append(last_checkpoint(program))
    record = {**printed(process, "run"), **use_results(program, job)}
    if program != MARLIK and (absent := [each for each in job.shows
                                         if not fnmatch.filter(record, each)]):
        raise AssertionError(f"the job misses its routes: the reference gives no {absent}")
    return record, checkpoints


def reference(program: Path, name: str, job: Job, cache: Path) -> tuple[Record, Checkpoints]:
    sources = [program, *sorted(ROOT.glob("tests/compare*.py")), ROOT / "tests/job/harness.py"]
    key = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    saved = cache / f"{name}-{key}.pickle"
    if not saved.exists():
        unfinished = saved.with_suffix(f".{os.getpid()}")
        with in_folder_of(job):
            unfinished.write_bytes(pickle.dumps(observe(program, job)))
        unfinished.rename(saved)
    return pickle.loads(saved.read_bytes())


def describe(old: np.ndarray, new: np.ndarray) -> str | None:
    """As `difference`, but with the lines that differ in a text."""
    found = difference(old, new)
    if found and old.shape == new.shape == () and old.dtype == new.dtype == object:
        lines = difflib.unified_diff(str(old).splitlines(), str(new).splitlines(), n=0)
        changed = [f"\n      {line[:150]}" for line in list(lines)[2:] if line[0] != "@"]
        return "".join(changed[:MAX_LINES]) or found
    return found


def faults_of(old: Record, new: Record, ignore: list[str]) -> list[str]:
    return [f"{name}: {found}" for name in old
            if not any(fnmatch.fnmatchcase(name, pattern) for pattern in ignore)
            and (found := describe(old[name], new[name]) if name in new else "is missing")]


def finish_checkpoint(job: Job, checkpoint: bytes) -> Record:
    os.remove("results.h5")
    CHECKPOINT.write_bytes(checkpoint)
    process = run(MARLIK, job, "--set", "resources.time_limit=1e6")
    assert "Resuming" in process.stderr and "Not using" not in process.stderr, process.stderr
    process.stdout = re.sub("The job keeps the defaults of marlik .*\n", "", process.stdout)
    return {**printed(process, "run"), **stored("results")}


def compare(job: Job, old: Record, checkpoints: Checkpoints,
            ignore: list[str]) -> tuple[list[str], set[str]]:
    """What differs, and the names of what is new."""
    with in_folder_of(job):
        new, _ = observe(MARLIK, job)
        faults = faults_of(old, new, ignore)
        for step, checkpoint in enumerate(checkpoints, 1):
            resumed = {**new, **finish_checkpoint(job, checkpoint)}
            faults += [f"from the reference's checkpoint {step}: {fault}"
                       for fault in faults_of(old, resumed, [*ignore, "results.h5:@config"])]
    added = set(new) - set(old)
    return faults, {name for name in added if "@" not in name or name.split("@")[0] not in added}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=(
        f"Jobs: {', '.join(JOBS)}. With --cpu: {', '.join(TIMED_JOBS)}."))
    parser.add_argument("reference", help="a commit, which is built once, or a marlik program")
    parser.add_argument("jobs", nargs="*", default=["*"],
                        help="names, or patterns such as 'exact.*'; by default, all")
    parser.add_argument("--ignore", action="append", default=[], metavar="PATTERN",
                        help="names that may differ, such as '*@format_version' or 'show*'")
    parser.add_argument("--cache", type=Path, default=ROOT / "build-compare",
                        help="keeps the reference's build and outputs")
    parser.add_argument("--cpu", type=float, metavar="RATIO",
                        help="fail if a job takes more than RATIO times the reference's CPU time")
    parser.add_argument("--runs", type=int, default=5,
                        help="with --cpu: the best of so many runs of each program counts")
    options = parser.parse_intermixed_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    known = JOBS if options.cpu is None else TIMED_JOBS
    if unknown := [each for each in options.jobs if not fnmatch.filter(known, each)]:
        parser.error(f"no job is called {', '.join(unknown)}")
    options.jobs = [name for name in known
                    if any(fnmatch.fnmatchcase(name, each) for each in options.jobs)]
    return options


def check(program: Path, ignore: list[str], cache: Path,
          name: str) -> tuple[list[str], set[str]] | None:
    """As `compare`, or None if the reference refuses the job."""
    job = JOBS[name]()
    try:
        old, checkpoints = reference(program, name, job, cache)
        return compare(job, old, checkpoints, ignore) if old else None
    except (AssertionError, pytest.fail.Exception) as failure:
        return [str(failure)], set()


def compare_bits(program: Path, names: list[str], ignore: list[str], cache: Path) -> int:
    additions: set[str] = set()
    n_same = n_different = 0
    with ProcessPoolExecutor() as pool:
        for name, outcome in zip(names, pool.map(partial(check, program, ignore, cache), names)):
            if outcome is None:
                print("The reference refuses", name)
                continue
            faults, added = outcome
            additions |= {re.sub("posterior/[^/@]+", "posterior/*", each) for each in added}
            n_same, n_different = n_same + (not faults), n_different + bool(faults)
            if faults:
                print(f"{name}: {len(faults)} differ", *faults[:MAX_LINES], sep="\n   ", flush=True)
    if additions:
        print("New:", ", ".join(sorted(additions)))
    print(f"{n_same} of {n_same + n_different} jobs are the same.")
    return int(n_different > 0)


def main() -> int:
    options = parse_arguments()
    cache, program = options.cache.resolve(), Path(options.reference).resolve()
    cache.mkdir(parents=True, exist_ok=True)
    if not program.is_file():
        with open(cache / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            program = build(options.reference, cache)
    if options.cpu is not None:
        return compare_times(program, options.jobs, options.runs, options.cpu)
    return compare_bits(program, options.jobs, options.ignore, cache)


if __name__ == "__main__":
    sys.exit(main())
