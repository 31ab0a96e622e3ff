"""What every job test needs: run marlik, write its inputs, read and compare its results."""

import csv
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
MARLIK = Path(os.environ.get("MARLIK_PROGRAM", ROOT / "build" / "marlik")).resolve()
BUILD = MARLIK.parent
SANITIZED = os.environ.get("MARLIK_SANITIZED") == "1"
TIMEOUT = 300  # seconds; only a hang should reach it

# Open MPI on one shared machine: any user, any number of ranks, loopback only, a quick start.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_orte_execute_quiet": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # the names of Open MPI 5
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


# Telling Open MPI's leaks from ours takes a second a process, so only test_leaks.py does it.
SANITIZER_SETTINGS = {"ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1"}

# Attributes that say how a file was made, and those that say where its job was read and written.
PROVENANCE = {f"@{name}" for name in """
    version commit command created hdf5_library mpi_library blas_library vector_instructions ranks
    job_id reading_seconds computing_seconds waiting_seconds writing_seconds elapsed_seconds
    load_imbalance _NCProperties""".split()}
# What a job says of its race, which its stored config does not run again.
OF_THE_RACE = {"@notes", "@transform_gain", "@transform_gain_rows", "finding_text",
               "finding_numbers"}
SOURCES = {"@config", "@data_file", "@test_file", "@rows_file", "@batches"}


def environment(**extra):
    return {**os.environ, **MPI_SETTINGS, **SANITIZER_SETTINGS,
            **{key: str(value) for key, value in extra.items()}}


def command_line(*arguments, ranks=None):
    """marlik's command line: under mpirun if `ranks` is given, and otherwise with no launcher."""
    launcher = ["mpirun", "-n", ranks] if ranks else []
    return [str(word) for word in [*launcher, MARLIK, *arguments]]


def start(command, env=None, **options):
    """Starts any program, with the MPI settings and `env` added to its environment."""
    pipes = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([str(word) for word in command], env=environment(**(env or {})),
                            encoding="utf-8", errors="backslashreplace", **{**pipes, **options})


def finish(process, code=0, timeout=TIMEOUT, input=None):
    """Waits for a started program and asserts its exit code, unless `code` is None."""
    try:
        stdout, stderr = process.communicate(input, timeout=timeout)
    except subprocess.TimeoutExpired:
        process.terminate()  # mpirun passes TERM on to its ranks, which KILL would leave behind
        try:
            process.wait(10)
        finally:
            process.kill()
        pytest.fail(f"{process.args} did not end in {timeout} s")
    assert code is None or process.returncode == code, (
        f"{process.args} gave exit {process.returncode}, not {code}\n{stdout}\n{stderr}")
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def execute(command, code=0, timeout=TIMEOUT, input=None, **options):
    """Runs any program to its end. Options are those of `start` and `finish`."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    return finish(start(command, **options), code, timeout, input)


def marlik(*arguments, ranks=None, **options):
    """Runs a marlik command, which must exit with `code` (0 by default)."""
    return execute(command_line(*arguments, ranks=ranks), **options)


def assert_one_message(process, *words, code=2):
    """The command failed with one "marlik: " line, which holds each of `words`. Returns it."""
    assert process.returncode == code, f"exit {process.returncode}\n{process.stderr}"
    messages = [line for line in process.stderr.splitlines() if line.startswith("marlik: ")]
    assert len(messages) == 1, process.stderr
    for word in words:
        assert str(word) in messages[0]
    return messages[0]


def refused(*arguments, **options):
    """Runs a command that must exit 2 with one message, and returns the message."""
    return assert_one_message(marlik(*arguments, code=2, **options))


def write_config(config, path="job.yaml"):
    """Writes a dict as YAML, one top-level key a line. Paths and NumPy values are welcome."""
    def plain(value):
        return str(value) if isinstance(value, Path) else np.asarray(value).tolist()
    lines = [f"{key}: {json.dumps(value, default=plain, ensure_ascii=False)}\n"
             for key, value in config.items()]
    Path(path).write_text("".join(lines), encoding="utf-8")
    return Path(path).resolve()


def write_csv(columns, path="data.csv"):
    """Writes {name: 1-D array} at full precision."""
    np.savetxt(path, np.column_stack(list(columns.values())), fmt="%.17g", delimiter=",",
               header=",".join(columns), comments="", encoding="utf-8")
    return Path(path).resolve()


def write_table(columns, path="data.csv"):
    """As write_csv, for columns that may hold text."""
    cells = [np.asarray(column).tolist() for column in columns.values()]
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*cells)])
    return Path(path).resolve()


def write_hdf5(datasets, path="data.h5"):
    """Writes {name: array}, each with its own shape and type."""
    with h5py.File(path, "w", track_order=True) as file:
        for name, values in datasets.items():
            file[name] = values
    return Path(path).resolve()


class Results(dict):
    """A results file in memory: results["alpha"], results["posterior/linear_1/weights"].

    `attrs` are the root's attributes. `all_attrs` has every one, as "@target" or "alpha@long_name".
    """

    def __init__(self, path):
        self.path = Path(path).resolve()
        self.process = None  # the finished `run`, if it came from run_job
        with h5py.File(path, "r") as file:
            self.attrs = dict(file.attrs)
            self.all_attrs = {}
            self._keep("", file)
            file.visititems(self._keep)

    def _keep(self, name, item):
        for key in sorted(set(item.attrs) - {"DIMENSION_LIST", "REFERENCE_LIST"}):
            self.all_attrs[f"{name}@{key}"] = item.attrs[key]
        if "DIMENSION_LIST" in item.attrs:
            self.all_attrs[f"{name}@dimensions"] = " ".join(axis[0].name for axis in item.dims)
        if isinstance(item, h5py.Dataset):
            self[name] = item.asstr()[()] if h5py.check_string_dtype(item.dtype) else item[()]

    def index(self, label):
        return list(self["label"]).index(label)

    @property
    def best(self):
        """The best model's label."""
        return self["label"][self.attrs["best_model"]]


def run_job(config, *arguments, name="job", **options):
    """Runs a config (a dict or a path) into NAME.h5, replacing it, and returns its Results."""
    path = write_config(config, f"{name}.yaml") if isinstance(config, dict) else config
    output = Path(f"{name}.h5").resolve()
    process = marlik("run", path, "-o", output, "--overwrite", *arguments, **options)
    results = Results(output)
    results.process = process
    return results


def comparable(results, ignore):
    """Every variable and attribute as an array, but for those that `ignore` names."""
    return {name: np.asarray(value) for name, value in {**results, **results.all_attrs}.items()
            if name not in ignore and name.partition("@")[0] not in ignore}


def difference(one, other):
    """How two arrays differ, or None if they have the same type, shape and bits."""
    if one.shape != other.shape or (one.dtype != other.dtype and one.dtype.kind != "U"):
        return f"{one.dtype}{list(one.shape)} against {other.dtype}{list(other.shape)}"
    if one.dtype.kind in "OU":
        differs = np.ravel(one != other)
    else:
        bits = f"V{one.itemsize}"
        differs = one.ravel().view(bits) != other.ravel().view(bits)
    if not differs.any():
        return None
    at = differs.argmax()
    return f"{differs.sum()} of {one.size}, first [{at}]: {one.flat[at]} against {other.flat[at]}"


def assert_identical(first, second, ignore=()):
    """Two results (Results or paths) hold the same variables and attributes, bit for bit.

    Only PROVENANCE, SOURCES and what `ignore` names, such as "alpha" or "@notes", may differ.
    """
    first, second = (comparable(each if isinstance(each, Results) else Results(each),
                                {*PROVENANCE, *SOURCES, *ignore}) for each in (first, second))
    assert set(first) == set(second), f"only one has {sorted(set(first) ^ set(second))}"
    faults = [f"{name}: {found}" for name in first
              if (found := difference(first[name], second[name]))]
    assert not faults, "\n".join(faults)


def shared_data(name):
    """A public data set that is not in the repository, such as "real/mcycle.csv", or a skip."""
    path = Path(os.environ.get("MARLIK_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"no {name}; MARLIK_DATA names the folder of the public data sets")
    return path.resolve()
