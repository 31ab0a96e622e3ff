"""The kinds of the inputs. Here a category's cell is the number of its level, and a date's is days
since 1970, as in the results file; the commands read and print them as text."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from .text import printable

EPOCH, DAY = np.datetime64("1970-01-01", "ms"), np.timedelta64(86_400_000, "ms")


def level_key(level: str) -> str:
    """The same for a level and for its cell in a command's CSV, which guards against formulas."""
    return printable(level.replace("\t", "?")).removeprefix("'")


class Columns:
    def __init__(self, path: Path) -> None:
        with h5py.File(path, "r") as file:
            inputs = file["inputs"]
            count = len(inputs["input"])
            kinds = inputs["kind"].asstr()[:] if "kind" in inputs else ["number"] * count
            levels = list(inputs["levels"].asstr(errors="replace")) if "levels" in inputs else []
            ends = np.cumsum(inputs["n_levels"][:] if levels else [0] * count)
            in_one_day = (inputs["min"][:] >= 0) & (inputs["max"][:] <= 1)
            # The name of a last input that a table may lack, or None.
            is_hidden = inputs.attrs.get("group_is_hidden")
            self.hidden = inputs["input"].asstr()[-1] if is_hidden else None
        self.levels = [levels[start:end] for start, end in zip([0, *ends], ends)]
        self.is_date = [kind == "date" for kind in kinds]
        self.is_clock = in_one_day & self.is_date  # a time of day is a date on day 0
        self.of_text = [column for column, kind in enumerate(kinds) if kind != "number"]

    def texts(self, column: int, values: np.ndarray) -> np.ndarray:
        if self.is_date[column]:
            return np.datetime_as_string(EPOCH + values * DAY)
        return np.array(self.levels[column], dtype=object)[values.astype(int)]

    def numbers(self, column: int, texts: pd.Series) -> np.ndarray:
        """NaN for an empty cell, and for a level that the job never saw."""
        if self.is_date[column]:
            dated = texts.fillna("NaT").str.replace(r"^(?=\d\d:)", "1970-01-01T", regex=True)
            times = dated.str.rstrip("Z").to_numpy(dtype=str).astype(EPOCH.dtype)
            return (times - EPOCH) / DAY
        codes = {level_key(level): code for code, level in enumerate(self.levels[column])}
        return texts.map(level_key, na_action="ignore").map(codes).to_numpy(dtype=float)
