"""Kills small jobs again and again as they overwrite another job's results, and resumes them on
changing numbers of ranks. After each kill, the results and their rows must be the earlier ones or
an undisturbed run's, bit for bit, and no task that was saved may be lost."""

import argparse
import ctypes
import itertools
import json
import os
import random
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Callable, NamedTuple, Optional

import h5py
import numpy as np

from measure import MARLIK, MPI_SETTINGS, print_table, write_workload

PHASES = ["starting", "computing", "checkpointing", "writing", "renaming"]
VICTIMS = ["worker", "rank 0", "mpirun"]
TIMEOUT, LINGERING = 300, 20  # seconds
# With no grace period, the survivors of a kill get no time to save either.
SETTINGS = {"OMPI_MCA_odls_base_sigkill_timeout": "0", "OMPI_MCA_mpi_yield_when_idle": "1",
            "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1"}

Numbers = dict[str, bytes]
Tally = Counter[tuple[str, str]]
PIDFD_SEND_SIGNAL, PIDFD_OPEN = 424, 434  # conda-forge's Python is built without these calls


def system_call(*words: int) -> int:
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, words))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def kill(handle: int) -> None:
    system_call(PIDFD_SEND_SIGNAL, handle, signal.SIGKILL, 0, 0)


def rows_of(results: Path, ending: str = "") -> Path:
    return results.with_suffix(f".rows.h5{ending}")


def read_numbers(results: Path) -> Numbers:
    """Those of its own rows file too, if that can be found."""
    numbers: Numbers = {}

    def keep(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            values = np.asarray(item[()])
            numbers[f"{'rows_of' in item.file.attrs}:{name}"] = (
                repr(values.tolist()).encode() if item.dtype == object else values.tobytes())
    with h5py.File(results, "r") as file:
        file.visititems(keep)
        identity = file.attrs.get("rows_identity")
    for path in filter(Path.exists, (rows_of(results), rows_of(results, ".replaced"))):
        with h5py.File(path, "r") as file:
            if file.attrs["identity"] == identity:
                file.visititems(keep)
    return numbers


def stamp_of(path: Path) -> Optional[tuple[int, int]]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


class Job(NamedTuple):
    """A config, and what an undisturbed run of it gave."""
    config: Path
    results: Path
    starting: float  # seconds until the first task, the race included
    computing: float


class Run:
    """One start of a job."""

    def __init__(self, config: Path, folder: Path, n_ranks: int):
        self.output, self.log = folder / "results.h5", folder / "log"
        # Open MPI's own files go where they are removed even after a kill.
        scratch = dict.fromkeys(
            ["TMPDIR", "OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base",
             "OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_osc_sm_backing_directory"],
            str(folder))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(n_ranks), str(MARLIK),
                 "run", str(config), "-o", str(self.output), "--overwrite"],
                env={**os.environ, **MPI_SETTINGS, **SETTINGS, **scratch},
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log)
        self.began = time.perf_counter()
        self.ranks: dict[int, int] = {}
        self.wait_until(lambda: self.open_ranks() == n_ranks, 0.005)
        self.began = time.perf_counter()

    def open_ranks(self) -> int:
        """Takes a pidfd for each rank, which no other process can come to share. Counts them."""
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            try:
                for pid in children.read_text().split():
                    variables = Path(f"/proc/{pid}/environ").read_bytes()
                    rank = int(variables.split(b"\0OMPI_COMM_WORLD_RANK=")[1].split(b"\0")[0])
                    if rank not in self.ranks:
                        self.ranks[rank] = system_call(PIDFD_OPEN, int(pid), 0)
            except (OSError, IndexError):
                continue
        return len(self.ranks)

    def wait_until(self, condition: Callable[[], bool], pause: float = 2e-4) -> bool:
        """False if the run ends first."""
        while self.process.poll() is None:
            if condition():
                return True
            if time.perf_counter() - self.began > TIMEOUT:
                self.process.terminate()
                raise SystemExit(f"the job hangs:\n{self.log.read_text()}")
            time.sleep(pause)
        return False

    def is_fitting(self) -> bool:
        return "Fitting" in self.log.read_text()

    def wait_for_change(self, path: Path) -> bool:
        before = stamp_of(path)
        return self.wait_until(lambda: stamp_of(path) not in (None, before))

    def finish(self) -> int:
        self.wait_until(lambda: False, 0.005)
        return self.process.returncode

    def finish_undisturbed(self) -> None:
        if self.finish() != 0:
            raise SystemExit(f"a run that was left alone failed:\n{self.log.read_text()}")

    def finish_struck(self) -> int:
        """Open MPI 4's mpirun can deadlock if a rank dies as it connects, so it is then ended."""
        self.await_ranks()
        try:
            return self.process.wait(LINGERING)
        except subprocess.TimeoutExpired:
            print("mpirun outlived all of its ranks, and was killed.")
            self.process.kill()
            return self.process.wait()

    def await_ranks(self) -> None:
        """Those of a killed mpirun may still be at work, and even finish."""
        while self.ranks:
            handle = self.ranks.popitem()[1]
            if not select.select([handle], [], [], TIMEOUT)[0]:
                kill(handle)
                raise SystemExit(f"a rank hangs:\n{self.log.read_text()}")
            os.close(handle)

    def tasks_found(self) -> dict[int, int]:
        """For each component that the log tells of. A kill may have cut off the last count."""
        parts = self.log.read_text().split("Fitting")[1:]
        found = [re.search(r"Resuming from .*: (\d+) tasks? found", part) for part in parts]
        return {k: int(match[1]) if match else 0 for k, match in enumerate(found)
                if match or k + 1 < len(parts) or self.process.returncode == 0}


def await_phase(run: Run, phase: str, job: Job, chance: random.Random) -> bool:
    """Returns at a random moment of the phase, or False if that was missed."""
    if phase == "starting":
        time.sleep(chance.uniform(0, job.starting))
        return run.process.poll() is None
    run.wait_until(run.is_fitting, 0.002)
    if phase == "renaming":
        return run.wait_until(rows_of(run.output, ".replaced").exists, 1e-4)
    if phase == "writing":
        seen = run.wait_for_change(Path(f"{run.output}.tmp"))
        time.sleep(chance.uniform(0, 0.01))
        return seen
    before, end = stamp_of(run.output), time.perf_counter() + chance.uniform(0, job.computing / 2)
    return (run.wait_until(lambda: time.perf_counter() > end, 0.002)
            and (phase == "computing" or run.wait_for_change(Path(f"{run.output}.checkpoint")))
            and stamp_of(run.output) == before)


def kill_series(job: Job, earlier: Path, kills: list[tuple[str, str]], seed: int) -> Tally:
    """Runs the job to its end over the earlier results, until the kills are spent."""
    chance = random.Random(seed)
    tally: Tally = Counter()
    while kills:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "results.h5")
            shutil.copy(earlier, output)
            shutil.copy(rows_of(earlier), rows_of(output))
            tally += kill_until_finished(job, output, kills, chance)
    return tally


def kill_until_finished(job: Job, output: Path, kills: list[tuple[str, str]],
                        chance: random.Random) -> Tally:
    tally: Tally = Counter()
    old_numbers, old_results, old_rows = (read_numbers(output), stamp_of(output),
                                          stamp_of(rows_of(output)))
    saved: dict[int, int] = {}
    while stamp_of(output) == old_results:
        needs_worker = kills and kills[-1][1] == "worker"
        n_ranks = chance.choice([2, 3, 4] if needs_worker else [1, 2, 3, 5])
        run = Run(job.config, output.parent, n_ranks)
        if not kills or not await_phase(run, kills[-1][0], job, chance):
            run.finish_undisturbed()
        elif strike(run, kills[-1][1], chance):
            tally[kills.pop()] += 1
        run.await_ranks()
        if stamp_of(output) == old_results:
            tally["seen", "between"] += stamp_of(rows_of(output)) != old_rows
            tally["seen", "wrong"] += read_numbers(output) != old_numbers
        log, found = run.log.read_text(), run.tasks_found()
        tally["seen", "torn"] += "torn" in log
        tally["seen", "resumed"] += any(found.values())
        if "Not using" in log or any(count < saved.get(k, 0) for k, count in found.items()):
            tally["seen", "lost"] += 1
            print(f"An earlier run found {saved} tasks, by component. Then:\n{log}")
        saved |= found
    tally["seen", "results"] += 1
    tally["seen", "wrong"] += read_numbers(output) != read_numbers(job.results)
    return tally


def strike(run: Run, victim: str, chance: random.Random) -> bool:
    """Whether the kill ended the run."""
    try:
        if victim == "mpirun":
            run.process.kill()
        else:
            rank = 0 if victim == "rank 0" else chance.choice([r for r in run.ranks if r > 0])
            kill(run.ranks[rank])
    except (LookupError, ProcessLookupError):
        pass  # it has just ended by itself
    return run.finish_struck() != 0


def earlier_job(data: Path) -> dict[str, object]:
    return {"data": write_workload(data, 30, 1), "models": [{"family": "gp"}], "replicates": 0}


def race_job(data: Path) -> dict[str, object]:
    """The default grid, with folds. Its race takes the target's logarithm."""
    source = write_workload(data, 60, 1)
    with h5py.File(data, "r+") as file:
        file["t"][:] = np.exp(2 * file["t"][:])
    return {"data": source, "replicates": 4, "folds": 2}


def neighbours_job(data: Path) -> dict[str, object]:
    return {"data": write_workload(data, 600, 2), "replicates": 4, "folds": 2,
            "models": [{"family": "gp", "neighbours": 12}, {"family": "legendre", "degree": 2}]}


def curve_job(data: Path) -> dict[str, object]:
    source = write_workload(data, 40, 2)
    with h5py.File(data, "r+") as file:
        x, noise = file["x"][:], np.random.default_rng(1).standard_normal((40, 8))
        file["y"] = np.sin(3 * x) @ np.vander(np.linspace(-1, 1, 8), 2).T + 0.01 * noise
    return {"data": {**source, "target": "/y", "together": True}, "replicates": 4,
            "models": [{"family": "gp"}, {"family": "legendre", "degree": "1..3"}]}


JOBS = {"race": race_job, "neighbours": neighbours_job, "curve": curve_job}


def run_undisturbed(make: Callable[[Path], dict[str, object]], folder: Path) -> Job:
    folder.mkdir()
    config = folder / "job.yaml"
    config.write_text(json.dumps({**make(folder / "data.h5"), "output": {"keep_models": "all"},
                                  "resources": {"checkpoint_every": 0.001}}))
    run = Run(config, folder, 2)
    run.wait_until(run.is_fitting, 0.002)
    fitting = time.perf_counter()
    run.wait_until(run.output.exists, 0.002)
    computing = time.perf_counter() - fitting
    run.finish_undisturbed()
    run.await_ranks()
    return Job(config, run.output, fitting - run.began, computing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grid", choices=JOBS, nargs="+", default=list(JOBS))
    parser.add_argument("--kills", type=int, default=200, help="in all, shared among the grids")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="how many to run side by side")
    options = parser.parse_args()
    kills = list(itertools.islice(zip(itertools.cycle(PHASES), itertools.cycle(VICTIMS)),
                                  options.kills))
    random.Random(options.seed).shuffle(kills)

    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(options.jobs) as pool:
        earlier = run_undisturbed(earlier_job, Path(name, "earlier")).results
        jobs = [run_undisturbed(JOBS[grid], Path(name, grid)) for grid in options.grid]
        jobs *= options.jobs
        series = [pool.submit(kill_series, job, earlier, kills[i::len(jobs)],
                              1000 * options.seed + i) for i, job in enumerate(jobs)]
        tally: Tally = sum((each.result() for each in series), Counter())

    print_table(["kills of", *PHASES],
                [[victim, *(tally[phase, victim] for phase in PHASES)] for victim in VICTIMS])
    seen = {key: tally["seen", key]
            for key in ("wrong", "results", "between", "lost", "resumed", "torn")}
    print(f"{options.kills} kills,",
          "{wrong} wrong of {results} new results and {between} earlier ones caught between the "
          "renames; {lost} of {resumed} resumed runs lost a saved task; {torn} torn "
          "checkpoints".format_map(seen))
    raise SystemExit(seen["wrong"] + seen["lost"] > 0)


if __name__ == "__main__":
    main()
