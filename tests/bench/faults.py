"""Kills a running job again and again, resumes it on changing numbers of ranks, and compares
every results file that appears with that of an undisturbed run."""

import argparse
import ctypes
import itertools
import json
import os
import random
import select
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Callable

import h5py
import numpy as np

from measure import MARLIK, MPI_SETTINGS, print_table, write_workload

PHASES = ["computing", "checkpointing", "final write"]
VICTIMS = ["worker", "rank 0", "mpirun"]
TIMEOUT = 300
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


def files_of(results: Path) -> list[Path]:
    return [path for path in (results, results.with_suffix(".rows.h5")) if path.exists()]


def read_numbers(results: Path) -> Numbers:
    """Those of the rows file too."""
    numbers: Numbers = {}

    def keep(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            values = np.asarray(item[()])
            numbers[f"{path.name}:{name}"] = (repr(values.tolist()).encode()
                                              if item.dtype == object else values.tobytes())
    for path in files_of(results):
        with h5py.File(path, "r") as file:
            file.visititems(keep)
    return numbers


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return -1


class Run:
    """One start of the job, held until it begins to compute."""

    def __init__(self, config: Path, folder: Path, n_ranks: int):
        self.output = folder / "results.h5"
        # Open MPI's own files go where they are removed even after a kill.
        scratch = {"TMPDIR": str(folder), "OMPI_MCA_btl_vader_backing_directory": str(folder),
                   "OMPI_MCA_osc_sm_backing_directory": str(folder)}
        self.process = subprocess.Popen(
            ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(n_ranks), str(MARLIK),
             "run", str(config), "-o", str(self.output)],
            env={**os.environ, **MPI_SETTINGS, **SETTINGS, **scratch}, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, bufsize=0)
        self.log = b""
        assert self.process.stderr
        for line in self.process.stderr:
            self.log += line
            if line.startswith(b"Fitting"):
                break
        self.began = time.perf_counter()

    def open_ranks(self) -> dict[int, int]:
        """A pidfd for each rank that is still there, which no other process can come to share."""
        ranks = {}
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            try:
                for pid in children.read_text().split():
                    variables = Path(f"/proc/{pid}/environ").read_bytes()
                    rank = variables.split(b"\0OMPI_COMM_WORLD_RANK=")[1].split(b"\0")[0]
                    ranks[int(rank)] = system_call(PIDFD_OPEN, int(pid), 0)
            except (OSError, IndexError):
                continue
        return ranks

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition() and self.process.poll() is None:
            if time.perf_counter() - self.began > TIMEOUT:
                self.process.terminate()
                raise SystemExit("the job hangs")
            time.sleep(1e-4)

    def finish(self) -> int:
        self.wait_until(lambda: False)
        self.log += self.process.communicate()[1]
        return self.process.returncode


def await_phase(run: Run, phase: str, seconds: float, chance: random.Random) -> bool:
    """Returns at a random moment of the phase, or False if that was missed."""
    checkpoint, temporary = Path(f"{run.output}.checkpoint"), Path(f"{run.output}.tmp")
    left_over = size_of(temporary)
    if phase == "final write":
        run.wait_until(lambda: size_of(temporary) not in (-1, left_over))
        time.sleep(chance.uniform(0, 0.01))
        return temporary.exists()
    time.sleep(chance.uniform(0, seconds / 3))
    if phase == "checkpointing":
        before = size_of(checkpoint)
        run.wait_until(lambda: size_of(checkpoint) != before)
    return size_of(temporary) == left_over and not run.output.exists()


def kill_series(config: Path, expected: Numbers, seconds: float, kills: list[tuple[str, str]],
                seed: int) -> Tally:
    chance = random.Random(seed)
    tally: Tally = Counter()
    handles: list[int] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        while True:
            needs_worker = kills and kills[-1][1] == "worker"
            n_ranks = chance.choice([2, 3, 4] if needs_worker else [1, 2, 3, 5])
            run = Run(config, folder, n_ranks)
            ranks = run.open_ranks()
            handles += ranks.values()
            if not kills or not await_phase(run, kills[-1][0], seconds, chance):
                if run.finish() != 0:
                    raise SystemExit(f"a run that was left alone failed:\n{run.log.decode()}")
            elif strike(run, ranks, kills[-1][1], chance):
                tally[kills.pop()] += 1
            tally["seen", "torn"] += b"torn" in run.log
            if run.output.exists():
                tally["seen", "results"] += 1
                tally["seen", "wrong"] += read_numbers(run.output) != expected
                # The ranks of a killed mpirun may still be at work.
                handles = await_exits(handles)
                for path in files_of(run.output):
                    path.unlink()
                if not kills:
                    return tally
            elif len(handles) > 200:
                handles = await_exits(handles)


def strike(run: Run, ranks: dict[int, int], victim: str, chance: random.Random) -> bool:
    """Whether the kill ended the run."""
    try:
        if victim == "mpirun":
            run.process.kill()
        else:
            rank = 0 if victim == "rank 0" else chance.choice([r for r in ranks if r > 0])
            kill(ranks[rank])
    except (LookupError, ProcessLookupError):
        pass  # it has just ended by itself
    return run.finish() != 0


def await_exits(handles: list[int]) -> list[int]:
    for handle in handles:
        if not select.select([handle], [], [], TIMEOUT)[0]:
            kill(handle)
            raise SystemExit("a rank outlived its mpirun")
        os.close(handle)
    return []


def plain_job(data: Path) -> dict[str, object]:
    return {"data": write_workload(data, 400, 1), "replicates": 300,
            "models": [{"family": "legendre", "degree": "1..12"},
                       {"family": "gaussian", "count": "3..20"}]}


def tuned_job(data: Path) -> dict[str, object]:
    """The default grid, with folds and a rows file. Its race takes the target's logarithm."""
    source = write_workload(data, 80, 2)
    with h5py.File(data, "r+") as file:
        file["t"][:] = np.exp(file["t"])
    return {"data": source, "replicates": 6, "folds": 3}


JOBS = {"plain": plain_job, "tuned": tuned_job}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grid", choices=JOBS, default="plain")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="how many to run side by side")
    options = parser.parse_args()
    kinds = [(PHASES[i % 3], VICTIMS[(i + i // 3) % 3]) for i in range(9)]
    kills = list(itertools.islice(itertools.cycle(kinds), options.kills))
    random.Random(options.seed).shuffle(kills)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = folder / "job.yaml"
        config.write_text(json.dumps({
            **JOBS[options.grid](folder / "data.h5"),
            "resources": {"checkpoint_every": 0.001}, "output": {"keep_models": "all"}}))
        run = Run(config, folder, 2)
        run.wait_until(Path(f"{run.output}.tmp").exists)
        seconds = time.perf_counter() - run.began
        if run.finish() != 0:
            raise SystemExit(run.log.decode())
        expected = read_numbers(run.output)
        with ProcessPoolExecutor(options.jobs) as pool:
            series = [pool.submit(kill_series, config, expected, seconds, kills[i::options.jobs],
                                  1000 * options.seed + i) for i in range(options.jobs)]
            tally: Tally = sum((each.result() for each in series), Counter())

    print_table(["kills of", *PHASES],
                [[victim, *(tally[phase, victim] for phase in PHASES)] for victim in VICTIMS])
    print(f"{options.kills} kills, {tally['seen', 'wrong']} wrong or unreadable of "
          f"{tally['seen', 'results']} results files; {tally['seen', 'torn']} torn checkpoints")
    raise SystemExit(tally["seen", "wrong"] > 0)


if __name__ == "__main__":
    main()
