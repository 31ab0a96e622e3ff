"""What the benchmarks share: workload files, whole-process time and memory, and tables."""

import itertools
import json
import os
import platform
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Iterable, NamedTuple, Sequence

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
MARLIK = Path(os.environ.get("MARLIK_PROGRAM", ROOT / "build" / "marlik")).resolve()
DATA = Path(os.environ.get("MARLIK_DATA", ROOT.parent / "shared" / "data"))  # public tables

# These let mpirun start as root and keep it on loopback. None of them tunes it.
MPI_SETTINGS = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_btl_tcp_if_include": "lo"}


class Measurement(NamedTuple):
    seconds: float  # from starting mpirun to its exit
    peaks: list[float]  # each rank's peak resident memory in MB, the largest first
    stdout: str
    stderr: str


def time_marlik(*arguments: object, ranks: int = 2, program: Path = MARLIK) -> Measurement:
    """Times a marlik command under mpirun. GNU time around each rank reports its memory."""
    crowded = ranks > len(os.sched_getaffinity(0))
    with tempfile.NamedTemporaryFile("r") as peaks:
        command = ["mpirun", "-n", ranks, "--oversubscribe",
                   *(["--mca", "mpi_yield_when_idle", "1"] if crowded else []),
                   "/usr/bin/time", "-f", "%M", "-a", "-o", peaks.name, program, *arguments]
        began = time.perf_counter()
        done = subprocess.run([str(word) for word in command], env={**os.environ, **MPI_SETTINGS},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if done.returncode != 0:
            raise SystemExit(f"marlik gave exit {done.returncode}:\n{done.stderr}")
        megabytes = sorted((int(line) * 1024 / 1e6 for line in peaks), reverse=True)
    return Measurement(seconds, megabytes, done.stdout, done.stderr)


def time_job(config: dict[str, Any], folder: Path, ranks: int = 2) -> Measurement:
    """Writes FOLDER/job.yaml and times its run into FOLDER/results.h5."""
    (folder / "job.yaml").write_text(json.dumps(config, default=str))
    for name in "results.h5", "results.rows.h5":
        (folder / name).unlink(missing_ok=True)
    return time_marlik("run", folder / "job.yaml", "-o", folder / "results.h5", ranks=ranks)


def write_workload(path: Path, rows: int, inputs: int, seed: int = 1) -> dict[str, Any]:
    """Writes x, uniform on [0, 1], and t = sum of sin(2 pi x_d) + x_1 x_D + 0.3 noise, a slab at a
    time. Returns the `data` section of a config for the file."""
    random = np.random.default_rng(seed)
    slab = 1 << 20
    with h5py.File(path, "w") as file:
        all_x = file.create_dataset("x", (rows, inputs), "f8")
        all_t = file.create_dataset("t", (rows,), "f8")
        for first in range(0, rows, slab):
            x = random.random((min(slab, rows - first), inputs))
            truth = np.sin(2 * np.pi * x).sum(axis=1) + x[:, 0] * x[:, -1]
            all_x[first:first + slab] = x
            all_t[first:first + slab] = truth + 0.3 * random.standard_normal(len(x))
    return {"file": str(path.resolve()), "target": "/t", "inputs": ["/x"]}


def hardware() -> str:
    """Such as "2 cores of AMD EPYC 9R14, 24 GiB"."""
    names = [line.split(":")[1].strip() for line in Path("/proc/cpuinfo").read_text().splitlines()
             if line.startswith("model name")]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{len(os.sched_getaffinity(0))} cores of {names[0] if names else platform.machine()}, "
            f"{memory:.0f} GiB")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, with floats to three digits."""
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
        return str(value)
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
    print(flush=True)
