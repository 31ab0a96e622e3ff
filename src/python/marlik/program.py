"""Runs marlik's programs, and reads the tables that they print."""

import io
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NoReturn, Optional, Sequence, Union

import pandas as pd

from . import locations
from .errors import error_for
from .keywords import for_python

FilePath = Union[str, "os.PathLike[str]"]
Rows = Union[pd.DataFrame, FilePath]
MARLIK, REPORT = locations.PROGRAMS / "marlik", locations.PROGRAMS / "marlik-report"
FRAME_FILE, TEST_FILE = "DataFrame.h5", "test.h5"
GUARD = re.compile(r"^'(?= *[=+\-@])")  # printed before text that a spreadsheet would run

# What tells a process its place in a launch, or tells mpirun of an allocation. With these, a job
# would join Python's own launch. The user's other MPI settings stay, as do SLURM's memory limits.
OF_A_LAUNCH = re.compile(r"""
    (PMI|PMIX|OMPI|PRTE)_(?!MCA_|ALLOW_RUN_AS_ROOT|\w*PREFIX)
    | (OMPI|PRTE)_MCA_(ess(?!_singleton)|pmix|plm|ras|initial_wdir|num_procs
                       |(orte|prte)_(?!tmpdir_base|execute_quiet))
    | SLURM_(?!MEM_PER_|CPUS_ON_NODE) | SRUN_ | HYDRA_ | HYDI_ | MPI_LOCAL | I_MPI_HYDRA_
    | PBS_ | LSB_ | PE_HOSTFILE""", re.VERBOSE)


def environment() -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if not OF_A_LAUNCH.match(name)}
    folders = filter(None, [locations.MPI_PROGRAMS, os.environ.get("PATH", os.defpath)])
    return {**own, "PATH": os.pathsep.join(folders), "MARLIK_PROGRAM": str(MARLIK),
            "MARLIK_PYTHON": sys.executable}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="marlik-") as folder:
        yield Path(folder).resolve()


def reworded(line: str, scratch: Optional[Path]) -> str:
    if scratch:
        line = line.replace(str(scratch / FRAME_FILE), "the DataFrame")
        line = line.replace(str(scratch / TEST_FILE), "the test DataFrame")
    return for_python(line)


def follow(process: "subprocess.Popen[str]", scratch: Optional[Path]) -> Optional[str]:
    """Passes on what the process says, but for its message of failure, which is returned."""
    message = None
    for line in process.stderr or []:
        program, _, text = line.partition(": ")
        if program in (MARLIK.name, REPORT.name):
            message = reworded(text.rstrip("\n"), scratch)
        elif message is None:  # what follows it is mpirun's
            sys.stderr.write(reworded(line, scratch))
    return message


def call(*command: object, scratch: Optional[Path] = None) -> str:
    """The command's standard output. An interruption stops it, and waits while it saves.

    `scratch` is the folder of its DataFrames, which messages then do not name.
    """
    variables = environment()
    if scratch:  # mpiruns that start together would race to make and remove a shared folder
        variables["OMPI_MCA_orte_tmpdir_base"] = str(scratch)
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen([str(word) for word in command], env=variables, stdout=output,
                              stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8",
                              errors="replace", start_new_session=True) as process:
            try:
                message = follow(process, scratch)
            except BaseException:
                process.send_signal(signal.SIGTERM)
                try:
                    process.communicate()
                finally:
                    process.send_signal(signal.SIGTERM)
                raise
        if process.returncode != 0:
            code = process.returncode
            raise error_for(code, message or f"{command[0]} ended with code {code}")
        output.seek(0)
        return output.read().decode(errors="replace")


def read_table(text: str, words: Optional[Sequence[str]] = ()) -> pd.DataFrame:
    """A command's CSV. The columns in `words` are text, as are all if it is None."""
    table = pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""],
                        skip_blank_lines=False, float_precision="round_trip",
                        dtype=object if words is None else dict.fromkeys(words, object))
    for name in table.columns if words is None else words:
        table[name] = table[name].replace(GUARD, "", regex=True)
    return table.rename(columns=lambda name: GUARD.sub("", name))


def report_main() -> NoReturn:
    """The `marlik-report` that pip installs."""
    os.execve(REPORT, [str(REPORT), *sys.argv[1:]], environment())
