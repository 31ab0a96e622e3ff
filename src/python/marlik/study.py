"""A results file. Tables come from marlik's commands, and predictions from its library."""

import os
import re
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Iterator, Optional

import pandas as pd

from .columns import name_of
from .errors import BadInput
from .keywords import for_python
from .predictor import Predictor
from .program import FRAME_FILE, MARLIK, REPORT, FilePath, Rows, call, read_table, scratch_folder
from .table_file import write_table


def version_of(path: Path) -> Optional[tuple[int, int]]:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


class Study:
    """What a job found. `print(study)` gives its summary."""

    def __init__(self, path: FilePath, rows: Optional[pd.DataFrame] = None) -> None:
        self.path = Path(path).absolute()
        self._version = version_of(self.path)
        self._held: dict[str, bytes] = {}
        self._rows = None if rows is None else rows.copy()
        self._predictors: dict[str, Predictor] = {}
        self.summary = for_python(self._output("show"))

    def __repr__(self) -> str:
        return self.summary

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_predictors": {}}

    def _hold_folder(self) -> None:
        """Takes the job's files into memory, so that their folder, which has no others, may go."""
        self._held = {file.name: file.read_bytes() for file in self.path.parent.iterdir()}
        self.path = Path(self.path.name)
        about_files = "|".join(map(re.escape, self._held))
        self.summary = re.sub(f"\n.*({about_files}).*\n", "", self.summary)

    @contextmanager
    def _file(self) -> Iterator[Path]:
        if self._held:
            with scratch_folder() as scratch:
                for name, content in self._held.items():
                    (scratch / name).write_bytes(content)
                yield scratch / self.path
        elif version_of(self.path) == self._version:
            yield self.path
        else:
            raise BadInput(f"{self.path} has changed since it was opened; open it again")

    def _output(self, command: str, *options: object, scratch: Optional[Path] = None) -> str:
        with self._file() as path:
            return call(MARLIK, command, path, *options, scratch=scratch)

    def _predictor(self, model: str = "average") -> Predictor:
        if model not in self._predictors:
            with self._file() as path:
                self._predictors[model] = Predictor(path, model)
        return self._predictors[model]

    def _can_predict(self) -> bool:
        try:
            self._predictor()
        except BadInput:  # as without a rows file, which the report explains itself
            return False
        return True

    def _table(self, rows: Any, scratch: Path) -> Path:
        """A data file with these rows."""
        if isinstance(rows, (str, os.PathLike)):
            return Path(rows).absolute()
        return write_table(self._predictor().columns(rows), scratch / FRAME_FILE)

    def _labels(self) -> dict[str, Any]:
        """Of the fitted DataFrame's columns, by their names in the job."""
        return {name_of(label): label for label in ([] if self._rows is None else self._rows)}

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """`marlik show --csv`, from the best model down."""
        table = read_table(self._output("show", "--csv"), ["label"])
        return table.sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """`marlik effects`: a row for each input."""
        table, labels = read_table(self._output("effects", "--csv"), ["input"]), self._labels()
        return table.assign(input=[labels.get(name, name) for name in table["input"]])

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """`marlik show --coefficients`: a row for each term of the formula."""
        return read_table(self._output("show", "--coefficients", "--csv"), ["term"])

    def predict(self, rows: Any, model: str = "average") -> pd.DataFrame:
        """The columns of `marlik predict`, for a DataFrame (whose index is kept), a dict, an array
        with the inputs in order, or a data file. `model` may also be "best", or a label."""
        if isinstance(rows, (str, os.PathLike)):
            return read_table(self._output("predict", Path(rows).absolute(), f"--model={model}"))
        return self._predictor(model)(rows)

    def report(self, output: Optional[FilePath] = None, data: Optional[Rows] = None) -> Path:
        """Writes the HTML report. `data` is the rows to plot, if not those that were fitted."""
        page = Path(output or self.path.with_suffix(".html")).absolute()
        rows = self._rows if data is None else data
        with self._file() as path, scratch_folder() as scratch:
            is_plotted = rows is not None and self._can_predict()
            options = [f"--data={self._table(rows, scratch)}"] if is_plotted else []
            call(REPORT, path, f"--output={page}", *options, scratch=scratch)
        return page


def open(path: FilePath) -> Study:
    """The results of an earlier job."""
    return Study(path)
