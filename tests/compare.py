#!/usr/bin/python3
"""Shows whether a change keeps every bit of the results and of what the commands print.

It runs the jobs of compare_jobs.py with build/marlik and with a reference. What only build/marlik
writes is listed. Anything else that differs, provenance aside, gives exit 1.
"""

import argparse
import difflib
import fcntl
import hashlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path
from signal import SIGKILL

import numpy as np
import pytest

sys.path.append(str(Path(__file__).resolve().with_name("job")))
from compare_jobs import JOBS, Job  # noqa: E402
from harness import (MARLIK, PROVENANCE, ROOT, Results, comparable, difference,  # noqa: E402
                     execute, write_config, write_csv, write_hdf5)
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


def run(program: Path, job: Job, *arguments: str) -> subprocess.CompletedProcess:
    launcher = ["mpirun", "-n", job.ranks] if job.ranks else []
    return execute([*launcher, program, "run", "job.yaml", *arguments], code=None)


def printed(process: subprocess.CompletedProcess, name: str) -> Record:
    if process.returncode != 0:
        raise AssertionError(f"{name} gave exit {process.returncode}: {process.stderr}")
    return {name: np.array(process.stdout.replace(os.getcwd(), "."), dtype=object)}


def stored(name: str) -> Record:
    """Paths are made relative, since each run has a folder of its own."""
    return {f"{name}:{key}": np.array(value.item().replace(os.getcwd(), "."), dtype=object)
            if value.shape == () and isinstance(value.item(), str) else value
            for key, value in comparable(Results(name), PROVENANCE).items()}


def use_results(program: Path, job: Job) -> Record:
    new = next(name for name in job.tables if name.startswith("new."))
    point = ",".join(map(str, Results("results.h5")["inputs/max"]))
    commands = {"show": "show results.h5", "show --csv": "show results.h5 --csv",
                "show --config": "show results.h5 --config",
                "predict": f"predict results.h5 {new} --draws 2",
                "predict best": f"predict results.h5 {new} --model best",
                "kernel": f"kernel results.h5 {new} --at {point}",
                "kernel average": f"kernel results.h5 {new} --at {point} --model average",
                "update": f"update results.h5 {new} -o updated.h5",
                "show updated": "show updated.h5", "predict updated": f"predict updated.h5 {new}"}
    record = {}
    for name, words in commands.items():
        record.update(printed(execute([program, *words.split()], code=None), name))
    return {**record, **stored("results.h5"), **stored("updated.h5")}


def write_inputs(job: Job) -> None:
    write_config(job.config)
    for name, table in job.tables.items():
        (write_csv if name.endswith(".csv") else write_hdf5)(table, name)


def last_checkpoint(program: Path) -> bytes:
    """That of a run killed at its very end. Only it has digests in place of the replicates."""
    Path("marlik").symlink_to(program)  # the name that inject.c looks for
    execute(["./marlik", "run", "job.yaml", "-o", "killed.h5"], code=-SIGKILL,
            env=inject(SIGKILL, "rename", task_ms=100))
    return Path("killed.h5.checkpoint").read_bytes()


def observe(program: Path, job: Job) -> tuple[Record, Checkpoints]:
    """Runs the job and then every command, in the working directory."""
    write_inputs(job)
    limit = ["--set", "resources.time_limit=1e-6"] if job.in_steps else []
    checkpoints = []
    while (process := run(program, job, *limit)).returncode == STOPPED:
        checkpoints.append(CHECKPOINT.read_bytes())
    if process.returncode == REFUSED and program != MARLIK:
        return {}, []
    assert bool(checkpoints) == job.in_steps, process.stderr
    if job.in_steps:
        checkpoints.append(last_checkpoint(program))
    return {**printed(process, "run"), **use_results(program, job)}, checkpoints


def reference(program: Path, name: str, job: Job, cache: Path) -> tuple[Record, Checkpoints]:
    sources = [program, Path(__file__), *(ROOT / "tests" / source
                                          for source in ("compare_jobs.py", "job/harness.py"))]
    key = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    saved = cache / f"{name}-{key}.pickle"
    if not saved.exists():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            saved.with_suffix(".tmp").write_bytes(pickle.dumps(observe(program, job)))
        saved.with_suffix(".tmp").rename(saved)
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
            if not any(fnmatchcase(name, pattern) for pattern in ignore)
            and (found := describe(old[name], new[name]) if name in new else "is missing")]


def finish_checkpoint(job: Job, checkpoint: bytes) -> Record:
    os.remove("results.h5")
    CHECKPOINT.write_bytes(checkpoint)
    process = run(MARLIK, job, "--set", "resources.time_limit=1e6")
    assert "Resuming" in process.stderr and "Not using" not in process.stderr, process.stderr
    return {**printed(process, "run"), **stored("results.h5")}


def compare(job: Job, old: Record, checkpoints: Checkpoints,
            ignore: list[str]) -> tuple[list[str], set[str]]:
    """What differs, and the names of what is new."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        new, _ = observe(MARLIK, job)
        faults = faults_of(old, new, ignore)
        for step, checkpoint in enumerate(checkpoints, 1):
            resumed = {**new, **finish_checkpoint(job, checkpoint)}
            faults += [f"from the reference's checkpoint {step}: {fault}"
                       for fault in faults_of(old, resumed, [*ignore, "results.h5:@config"])]
    added = set(new) - set(old)
    return faults, {name for name in added if "@" not in name or name.split("@")[0] not in added}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Jobs: {', '.join(JOBS)}.")
    parser.add_argument("reference", help="a commit, which is built once, or a marlik program")
    parser.add_argument("jobs", nargs="*", help="by default, all")
    parser.add_argument("--ignore", action="append", default=[], metavar="PATTERN",
                        help="names that may differ, such as '*@format_version' or 'show*'")
    parser.add_argument("--cache", type=Path, default=ROOT / "build-compare",
                        help="keeps the reference's build and outputs")
    options = parser.parse_intermixed_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no job is called {', '.join(unknown)}")
    return options


def main() -> int:
    options = parse_arguments()
    cache = options.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        program = Path(options.reference).resolve()
        program = program if program.is_file() else build(options.reference, cache)
        jobs = {name: JOBS[name]() for name in options.jobs or JOBS}
        references = {name: reference(program, name, job, cache) for name, job in jobs.items()}
    if refused := [name for name in jobs if not references[name][0]]:
        print("The reference refuses", ", ".join(refused))
        jobs = {name: job for name, job in jobs.items() if name not in refused}
    additions: set[str] = set()
    n_different = 0
    for name, job in jobs.items():
        try:
            faults, added = compare(job, *references[name], options.ignore)
        except (AssertionError, pytest.fail.Exception) as failure:
            faults, added = [str(failure)], set()
        additions |= {re.sub("posterior/[^/@]+", "posterior/*", each) for each in added}
        n_different += bool(faults)
        if faults:
            print(f"{name}: {len(faults)} differ", *faults[:MAX_LINES], sep="\n   ", flush=True)
    if additions:
        print("New:", ", ".join(sorted(additions)))
    print(f"{len(jobs) - n_different} of {len(jobs)} jobs are the same.")
    return int(n_different > 0)


if __name__ == "__main__":
    sys.exit(main())
