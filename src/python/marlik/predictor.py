"""Turns rows into the library's arrays, and its answers into a DataFrame."""

import os
import weakref
from ctypes import byref, c_double, c_void_p
from functools import lru_cache
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Optional, Sequence

import numpy as np
import pandas as pd

from .errors import BadInput
from .library import NUMBER, PREDICTED, check, library


class Match(NamedTuple):
    """Where the job's columns are among those of some rows."""
    slots: list[int]  # those that are there, counting the inputs, then the target and the weights
    places: list[int]  # of each among the rows' columns
    shown: list[int]  # the slots that the answer repeats
    has_target: bool
    has_weights: bool
    answer_columns: pd.Index


def find(name: Optional[str], columns: Sequence[str], others: Sequence[Optional[str]]) -> list[int]:
    """As in a file, a name matches in any letter case, unless that is another of the job's."""
    found = [i for i, column in enumerate(columns) if column == name] or [
        i for i, column in enumerate(columns)
        if name and column.lower() == name.lower() and column not in others]
    if len(found) > 1:
        raise BadInput(f"the rows have {len(found)} columns named '{name}'")
    return found


def split(rows: Any, inputs: Sequence[str]) -> tuple[tuple[Any, ...], Any, Optional[pd.Index]]:
    """The names of the columns, their values by row and column, and the index to keep."""
    if isinstance(rows, pd.Series):  # one row, as iterrows gives it
        return tuple(rows.index), rows.to_numpy()[None], pd.Index([rows.name])
    if isinstance(rows, Mapping):
        if all(map(np.isscalar, rows.values())):
            return tuple(rows), np.array([list(rows.values())], object), None
        rows = pd.DataFrame(rows)
    if isinstance(rows, pd.DataFrame):
        return tuple(rows.columns), rows.to_numpy(), rows.index
    cells = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    if cells.ndim < 2:
        cells = cells.reshape((-1, 1) if len(inputs) == 1 else (1, -1))
    if cells.shape[1:] != (len(inputs),):
        raise BadInput(f"an array needs a column for each input: {', '.join(inputs)}")
    return tuple(inputs), cells, None


class Predictor:
    def __init__(self, path: Path, model: str) -> None:
        self.handle = c_void_p()
        check(library().marlik_results_open(os.fsencode(path), model.encode(), byref(self.handle)))
        weakref.finalize(self, library().marlik_results_close, self.handle)
        columns = library().marlik_results_columns(self.handle).contents
        self.n_named = columns.n_inputs  # a group that is no input follows them, and is optional
        inputs = columns.inputs[:self.n_named] + ([columns.group.contents] if columns.group else [])
        self.inputs = [each.name.decode() for each in inputs]
        self.kinds = [each.kind for each in inputs]
        self.all_numbers = set(self.kinds) == {NUMBER}
        self.needed = [each.needed for each in inputs]
        self.stand_ins = np.array([[each.min] for each in inputs] + [[np.nan]] * 2)
        if columns.group:
            self.needed[-1], self.stand_ins[self.n_named] = False, np.nan
        self.target = columns.target.decode()
        self.weights = columns.weights and columns.weights.decode()
        self.match = lru_cache(maxsize=16)(self.match_anew)
        self.value = lru_cache(maxsize=4096, typed=True)(self.value_anew)

    def match_anew(self, given: tuple[Any, ...]) -> Match:
        columns = [str(column).strip() for column in given]
        names = [*self.inputs, self.target, self.weights]
        found = [find(name, columns, names) for name in names]
        for name, place, is_needed in zip(self.inputs, found, self.needed):
            if is_needed and not place:
                raise BadInput(f"the rows have no column '{name}'")
        slots = [slot for slot, place in enumerate(found) if place]
        shown = [slot for slot in slots if slot <= len(self.inputs)]
        predicted = PREDICTED if found[-2] else PREDICTED[:-1]
        labels = [f"data_{names[i]}" if names[i] in predicted else names[i] for i in shown]
        return Match(slots, [found[slot][0] for slot in slots], shown, bool(found[-2]),
                     bool(found[-1]), pd.Index(labels + predicted))

    def value_anew(self, column: int, cell: Any) -> float:
        """What the library makes of the text that a file would have for this cell."""
        if pd.isna(cell):
            return np.nan
        text, value = str(cell).strip().encode(), c_double()
        check(library().marlik_results_value(self.handle, column, text, byref(value)))
        return value.value

    def is_number(self, slot: int) -> bool:
        return slot >= len(self.inputs) or self.kinds[slot] == NUMBER

    def numbers(self, slot: int, name: Any, cells: np.ndarray) -> Any:
        if not self.is_number(slot):
            return [self.value(slot, cell) for cell in cells]
        try:
            if cells.dtype.kind in "mM":
                raise ValueError("it holds times")
            return np.where(pd.isna(cells), np.nan, cells).astype(float)
        except (TypeError, ValueError) as error:
            raise BadInput(f"column '{name}' must hold numbers: {error}") from None

    def __call__(self, rows: Any) -> pd.DataFrame:
        names, cells, index = split(rows, self.inputs[:self.n_named])
        match = self.match(names)
        n_rows = len(cells)
        values = self.stand_ins.repeat(n_rows, axis=1)
        if self.all_numbers and cells.dtype.kind in "fiu":
            values[match.slots] = cells.take(match.places, axis=1).T
        else:
            for slot, place in zip(match.slots, match.places):
                values[slot] = self.numbers(slot, names[place], cells[:, place])
        answers = np.empty((n_rows, len(PREDICTED)))
        check(library().marlik_results_predict_groups(
            self.handle, values.ctypes.data, n_rows, n_rows,
            values[self.n_named].ctypes.data if self.n_named < len(self.inputs) else None,
            values[-2].ctypes.data if match.has_target else None,
            values[-1].ctypes.data if match.has_weights else None, answers.ctypes.data))
        shown = values.take(match.shown, axis=0)
        answers = answers if match.has_target else answers[:, :-1]
        if self.all_numbers:
            table = np.concatenate((shown.T, answers), axis=1)
            return pd.DataFrame(table, index, match.answer_columns.view(), copy=False)
        given = [column if self.is_number(slot) else cells[:, place]
                 for slot, place, column in zip(match.slots, match.places, shown)]
        return pd.DataFrame(dict(zip(match.answer_columns, [*given, *answers.T])), index)
