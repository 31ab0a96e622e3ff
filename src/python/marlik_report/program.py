"""The marlik commands. They alone read users' tables and evaluate the bases."""

import csv
import io
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from .columns import Columns
from .failure import BadInput, Failure

BLOCK_CELLS = 1 << 20
ADDED_COLUMNS = 10  # about as many as `predict` adds to the inputs


@dataclass
class Prediction:
    mean: np.ndarray
    median: np.ndarray
    sd_model: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    draws: np.ndarray  # point, draw


def block_rows(n_inputs: int) -> int:
    return max(1, BLOCK_CELLS // (n_inputs + ADDED_COLUMNS))


def check_exit(code: int, stderr: bytes) -> None:
    if code != 0:
        lines = stderr.decode(errors="replace").splitlines() or [f"marlik ended with code {code}"]
        message = next((line for line in lines if line.startswith("marlik: ")), lines[-1])
        raise (BadInput if code == BadInput.exit_code else Failure)(
            message.removeprefix("marlik: "))


def operand(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


class Program:
    """Runs commands on the best model of one results file. `scratch` holds their inputs."""

    def __init__(self, marlik: str, results: Path, scratch: Path) -> None:
        self.marlik, self.results, self.scratch = marlik, operand(results), scratch
        self.predicts = True  # a process does not without its rows file
        self.lines: dict[Path, str] = {}  # that hold the table, for a file that has others too

    @cached_property
    def columns(self) -> Columns:
        return Columns(Path(self.results))

    def findings(self) -> pd.DataFrame:
        """By code. The command also refuses a file that is damaged, or not ours."""
        done = subprocess.run([self.marlik, "show", self.results, "--findings"],
                              stdin=subprocess.DEVNULL, capture_output=True)
        check_exit(done.returncode, done.stderr)
        return pd.read_csv(io.StringIO(done.stdout.decode(errors="replace")), index_col="code")

    def blocks(self, command: str, table: Path, n_inputs: int, *options: str,
               model: str = "best", unread: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
        """A command's CSV, in blocks of rows. Take the user's columns by position: it may rename
        them. Those of its own that are text must be `unread`."""
        line = [self.marlik, command, self.results, operand(table), f"--model={model}", *options]
        line += [f"--lines={self.lines[table]}"] if table in self.lines else []
        with tempfile.TemporaryFile() as stderr:
            with subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                  stderr=stderr) as process:
                assert process.stdout
                try:
                    for block in pd.read_csv(process.stdout, encoding_errors="replace",
                                             dtype=dict.fromkeys(self.columns.of_text, str),
                                             keep_default_na=False, na_values=[""],
                                             usecols=lambda name: name not in unread,
                                             chunksize=block_rows(n_inputs)):
                        hidden = self.columns.hidden
                        if hidden and block.columns[n_inputs - 1] not in (hidden, f"data_{hidden}"):
                            block.insert(n_inputs - 1, f"data_{hidden}", np.nan)
                        for column in self.columns.of_text:
                            name = block.columns[column]
                            block[name] = self.columns.numbers(column, block[name])
                        yield block.astype(float)
                except pd.errors.EmptyDataError:
                    pass
            stderr.seek(0)
            check_exit(process.returncode, stderr.read())

    def write_table(self, names: Sequence[str], blocks: Iterable[np.ndarray]) -> Path:
        """Its first columns are the inputs. The file lasts until the next call."""
        # A first column with a word for its name makes the header plain, whatever the others are.
        spare = "z" * (1 + max(map(len, names)))
        path = self.scratch / "rows.csv"
        with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
            writer.writerow([spare, *names])
            for block in blocks:
                cells = block.astype(object)
                for column in self.columns.of_text:
                    cells[:, column] = self.columns.texts(column, block[:, column])
                writer.writerows([0, *row] for row in cells)
        return path

    def predict(self, names: Sequence[str], points: np.ndarray, n_draws: int = 0) -> Prediction:
        table = self.write_table(names, [points])
        frame = pd.concat(self.blocks("predict", table, len(names), f"--draws={n_draws}"))
        return Prediction(draws=frame.values[:, frame.shape[1] - n_draws:], **{
            name: frame[name].values for name in ("mean", "median", "sd_model", "lower", "upper")})

    def basis(self, table: Path, n_inputs: int, model: str) -> np.ndarray:
        """[row, function]"""
        return pd.concat(self.blocks("basis", table, n_inputs, model=model)).values[:, n_inputs:]

    def kernel(self, table: Path, at: np.ndarray) -> np.ndarray:
        """k(at, row) for each row of the table, with one input."""
        point = self.columns.texts(0, at)[0] if self.columns.of_text else repr(float(at[0]))
        return pd.concat(self.blocks("kernel", table, len(at), f"--at={point}")).values[:, -1]
