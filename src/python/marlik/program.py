"""Runs marlik's programs, and carries tables to and from them."""

import io
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn, Optional, Sequence, Union

import pandas as pd

from . import locations
from .errors import BadInput, error_for

FilePath = Union[str, "os.PathLike[str]"]
Rows = Union[pd.DataFrame, FilePath]
MARLIK, REPORT = locations.PROGRAMS / "marlik", locations.PROGRAMS / "marlik-report"


def environment() -> dict[str, str]:
    folders = filter(None, [locations.MPI_PROGRAMS, os.environ.get("PATH", os.defpath)])
    return {**os.environ, "PATH": os.pathsep.join(folders), "MARLIK_PROGRAM": str(MARLIK),
            "MARLIK_PYTHON": sys.executable}


def follow(process: "subprocess.Popen[str]") -> Optional[str]:
    """Passes on what the process says, but for its message of failure, which is returned."""
    message = None
    for line in process.stderr or []:
        program, _, text = line.partition(": ")
        if program in (MARLIK.name, REPORT.name):
            message = text.rstrip("\n")
        elif message is None:  # what follows it is mpirun's
            sys.stderr.write(line)
    return message


def call(*command: object) -> str:
    """The command's standard output. An interruption stops it, and waits while it saves."""
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen([str(word) for word in command], env=environment(), stdout=output,
                              stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8",
                              errors="replace", start_new_session=True) as process:
            try:
                message = follow(process)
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


def read_table(text: str, words: Sequence[str] = ()) -> pd.DataFrame:
    """A command's CSV. The columns in `words` are text, without the quote that guards a formula."""
    table = pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""],
                        skip_blank_lines=False, float_precision="round_trip",
                        dtype=dict.fromkeys(words, object))
    for name in words:
        table[name] = table[name].replace(r"^'(?= *[=+\-@])", "", regex=True)
    return table


def as_file(rows: Rows, folder: str, name: str) -> Path:
    """The absolute path of a file with these rows, which is made in `folder` if need be."""
    if isinstance(rows, (str, os.PathLike)):
        return Path(rows).absolute()
    if not isinstance(rows, pd.DataFrame):
        raise BadInput(f"rows must be a DataFrame or a path, not {type(rows).__name__}")
    if pd.to_numeric(rows.columns.astype(str), errors="coerce").notna().all():
        raise BadInput("the columns' names are all numbers, and would pass for a row; name them, "
                       "as frame.add_prefix('x') does")
    path = Path(folder, name)
    narrow = {column: float for column, kind in rows.dtypes.items() if kind in ("f2", "f4")}
    rows.astype(narrow).to_csv(path, index=False, encoding="utf-8")
    return path


def report_main() -> NoReturn:
    """The `marlik-report` that pip installs."""
    os.execve(REPORT, [str(REPORT), *sys.argv[1:]], environment())
