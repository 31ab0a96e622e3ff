"""A results file. Tables come from marlik's commands, and predictions from its library."""

import os
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any, Optional

import pandas as pd

from .errors import BadInput
from .predictor import Predictor
from .program import MARLIK, REPORT, FilePath, Rows, as_file, call, read_table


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
        self._rows = None if rows is None else rows.copy()
        self._predictors: dict[str, Predictor] = {}
        self.summary = call(MARLIK, "show", self.path)

    def __repr__(self) -> str:
        return self.summary

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_predictors": {}}

    def _file(self) -> Path:
        if version_of(self.path) != self._version:
            raise BadInput(f"{self.path} has changed since it was opened; open it again")
        return self.path

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """`marlik show --csv`, from the best model down."""
        table = read_table(call(MARLIK, "show", self._file(), "--csv"), ["label"])
        return table.sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """`marlik effects`: a row for each input."""
        return read_table(call(MARLIK, "effects", self._file(), "--csv"), ["input"])

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """`marlik show --coefficients`: a row for each term of the formula."""
        return read_table(call(MARLIK, "show", self._file(), "--coefficients", "--csv"), ["term"])

    def predict(self, rows: Any, model: str = "average") -> pd.DataFrame:
        """The columns of `marlik predict`, for a DataFrame (whose index is kept), a dict, an array
        with the inputs in order, or a data file. `model` may also be "best", or a label."""
        if isinstance(rows, (str, os.PathLike)):
            return read_table(call(MARLIK, "predict", self._file(), Path(rows).absolute(),
                                   f"--model={model}"))
        if model not in self._predictors:
            self._predictors[model] = Predictor(self._file(), model)
        return self._predictors[model](rows)

    def report(self, output: Optional[FilePath] = None, data: Optional[Rows] = None) -> Path:
        """Writes the HTML report. `data` is the rows to plot, if not those that were fitted."""
        page = Path(output or self.path.with_suffix(".html")).absolute()
        rows = self._rows if data is None else data
        with tempfile.TemporaryDirectory(prefix="marlik-") as folder:
            call(REPORT, self._file(), f"--output={page}",
                 *([] if rows is None else [f"--data={as_file(rows, folder, 'DataFrame.csv')}"]))
        return page


def open(path: FilePath) -> Study:
    """The results of an earlier job."""
    return Study(path)
