"""Turns rows into the library's arrays, and its answers into a DataFrame."""

import os
import warnings
import weakref
from ctypes import byref, c_double, c_void_p
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Container, Mapping, NamedTuple, Optional, Sequence

import numpy as np
import pandas as pd

from .columns import (CATEGORY, DATE, NUMBER, Column, Header, as_days, as_numbers, distinct,
                      level_of, name_of, spread)
from .errors import BadInput
from .library import PREDICTED, check, library

FEW_ROWS = 1000  # below this, converting a table whole is quicker than by column


class Given(NamedTuple):
    """Rows, in whichever form they came."""
    labels: tuple[Any, ...]
    cells: Any  # an array or a DataFrame, by row and column
    row_labels: Optional[pd.Index]

    def column(self, place: int) -> Any:
        is_array = isinstance(self.cells, np.ndarray)
        return self.cells[:, place] if is_array else self.cells.iloc[:, place]

    def repeated(self, place: int) -> pd.Series:
        """For the answer, in which pandas is not to give the cells another type."""
        cells = self.column(place)
        return pd.Series(cells, self.row_labels, cells.dtype)


class Match(NamedTuple):
    """Where the job's columns are among those of some rows."""
    slots: list[int]  # those that are there, counting the inputs, then the target and the weights
    places: list[int]  # of each among the rows' columns
    shown: list[int]  # the slots that the answer repeats
    has_target: bool
    has_weights: bool
    answer_columns: pd.Index


def split(rows: Any, inputs: Sequence[str]) -> Given:
    if isinstance(rows, pd.Series):  # one row, as iterrows gives it
        return Given(tuple(rows.index), rows.to_numpy()[None], pd.Index([rows.name]))
    if isinstance(rows, Mapping):
        if all(map(pd.api.types.is_scalar, rows.values())):
            return Given(tuple(rows), np.array([list(rows.values())], object), None)
        rows = pd.DataFrame(rows)
    if isinstance(rows, pd.DataFrame):
        return Given(tuple(rows.columns), rows, rows.index)
    cells = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    if cells.ndim < 2:
        cells = cells.reshape((-1, 1) if len(inputs) == 1 else (1, -1))
    if cells.shape[1:] != (len(inputs),):
        raise BadInput(f"an array needs a column for each input: {', '.join(inputs)}")
    return Given(tuple(inputs), cells, None)


class Predictor:
    def __init__(self, path: Path, model: str) -> None:
        self.handle = c_void_p()
        check(library().marlik_results_open(os.fsencode(path), model.encode(), byref(self.handle)))
        weakref.finalize(self, library().marlik_results_close, self.handle)
        columns = library().marlik_results_columns(self.handle).contents
        self.n_named = columns.n_inputs  # a group that is no input follows them, and is optional
        inputs = columns.inputs[:self.n_named] + ([columns.group.contents] if columns.group else [])
        self.n_inputs = len(inputs)
        self.targets = [columns.targets[j].decode() for j in range(columns.n_targets)]  # of a curve
        # These are by slot: the inputs, and then the target, unless it is a curve, and the weights.
        self.names = [*(each.name.decode() for each in inputs),
                      "" if self.targets else columns.target.decode(),
                      columns.weights and columns.weights.decode()]
        self.inputs = self.names[:self.n_named]
        self.kinds = [each.kind for each in inputs] + [NUMBER] * 2
        self.stand_ins = np.array([[each.min] for each in inputs] + [[np.nan]] * 2)
        self.stand_ins[self.n_named:] = np.nan
        self.all_numbers = set(self.kinds) == {NUMBER}
        self.needed = [each.needed for each in inputs[:self.n_named]]
        self.levels = [{each.levels[code].decode(): code for code in range(each.n_levels)}
                       for each in inputs]
        self.match = lru_cache(maxsize=16)(self.match_anew)
        self.value = lru_cache(maxsize=4096)(self.value_anew)

    def given(self, rows: Any) -> Given:
        is_column = isinstance(rows, pd.Series) and name_of(rows.name) in self.names
        return split(rows.to_frame() if is_column and not self.locate(rows.index) else rows,
                     self.inputs)

    def locate(self, labels: Sequence[Any]) -> dict[int, int]:
        """For each slot that the rows have, the place of its column."""
        header, own = Header(labels), set(self.names)
        return {slot: place for slot, name in enumerate(self.names) if name
                for place in header.find(name, own)}

    def match_anew(self, labels: tuple[Any, ...]) -> Match:
        places = self.locate(labels)
        for slot, is_needed in enumerate(self.needed):
            if is_needed and slot not in places:
                raise BadInput(f"the rows have no column '{self.names[slot]}'")
        shown = [slot for slot in places if slot <= self.n_inputs]
        predicted = PREDICTED if self.n_inputs in places else PREDICTED[:-1]

        def heading(name: str, label: Any) -> Any:
            if name in predicted:
                return f"data_{name}"
            return label if name_of(label) == name else name
        headings = [heading(self.names[slot], labels[places[slot]]) for slot in shown]
        return Match(list(places), list(places.values()), shown, self.n_inputs in places,
                     self.n_inputs + 1 in places, pd.Index(headings + predicted))

    def value_anew(self, slot: int, text: str) -> float:
        """What the library makes of this text in a file."""
        value = c_double()
        check(library().marlik_results_value(self.handle, slot, text.encode(errors="replace"),
                                             byref(value)))
        return value.value

    def code_of(self, slot: int, cell: Any) -> float:
        """The level that `run` would have named. Failing that, one that a file could have given."""
        code = self.levels[slot].get(level_of(cell))
        return self.value(slot, str(cell).strip()) if code is None else code

    def codes(self, slot: int, cells: Any) -> np.ndarray:
        indices, values = distinct(cells)
        codes = [self.code_of(slot, value) for value in values]
        unseen = [level_of(value) for value, code in zip(values, codes)
                  if code == len(self.levels[slot])]
        if unseen and slot < self.n_named:
            others = f" and {len(unseen) - 1} more" if len(unseen) > 1 else ""
            warnings.warn(f"the job saw no level '{unseen[0]}'{others} of '{self.names[slot]}', so "
                          "those rows get the average over its levels", stacklevel=5)
        return spread(indices, codes)

    def numbers(self, slot: int, cells: Any) -> np.ndarray:
        """The column as the library takes it."""
        if self.kinds[slot] == CATEGORY:
            return self.codes(slot, cells)
        if self.kinds[slot] == DATE:
            return as_days(cells, partial(self.value, slot))
        return as_numbers(self.names[slot], cells)

    def typed(self, slot: int, cells: Any) -> Column:
        if self.kinds[slot] != CATEGORY:
            return Column(self.names[slot], self.kinds[slot], self.numbers(slot, cells))
        indices, values = distinct(cells)
        levels, codes = dict(self.levels[slot]), []
        for value in values:
            code = self.code_of(slot, value)
            is_new = code == len(self.levels[slot])
            codes.append(levels.setdefault(level_of(value), len(levels)) if is_new else code)
        return Column(self.names[slot], CATEGORY,
                      np.nan_to_num(spread(indices, codes), nan=-1).astype(np.int32), list(levels))

    def observed(self, given: Given) -> dict[int, np.ndarray]:
        """The targets of a curve that the rows have, by their numbers."""
        header, own = Header(given.labels if self.targets else ()), {*self.names, *self.targets}
        return {j: as_numbers(name, given.column(place)) for j, name in enumerate(self.targets)
                for place in header.find(name, own)}

    def columns(self, rows: Any, unread: Container[int] = ()) -> list[Column]:
        """The job's columns among the rows, for a command to read as this object would."""
        given = self.given(rows)
        columns = [self.typed(slot, given.column(place))
                   for slot, place in self.locate(given.labels).items() if slot not in unread]
        if not columns:
            wanted = next(name for slot, name in enumerate(self.names) if slot not in unread)
            raise BadInput(f"the rows have no column '{wanted}'")
        return columns + [Column(self.targets[j], NUMBER, cells)
                          for j, cells in self.observed(given).items()]

    def repeated(self, given: Given, match: Match, values: np.ndarray) -> list[Any]:
        """The rows' own columns, with which the answer opens."""
        return [values[slot] if self.kinds[slot] == NUMBER else given.repeated(place)
                for slot, place in zip(match.shown, match.places)]

    def curves(self, given: Given, match: Match, values: np.ndarray) -> pd.DataFrame:
        """A row for each of the given rows and each target."""
        n_rows, observed = values.shape[1], self.observed(given)
        t = np.full((len(self.targets), n_rows), np.nan)
        for j, cells in observed.items():
            t[j] = cells
        answers = np.empty((t.size, len(PREDICTED)))
        check(library().marlik_results_predict_curves(
            self.handle, values.ctypes.data, n_rows, n_rows,
            values[self.n_named].ctypes.data if self.n_named < self.n_inputs else None,
            t.ctypes.data, values[-1].ctypes.data if match.has_weights else None,
            answers.ctypes.data))
        added = {"target": np.tile(np.array(self.targets, object), n_rows), "observed": t.T.ravel(),
                 **dict(zip(PREDICTED, answers.T))}
        if not observed:
            del added["observed"], added["log_density"]
        own = pd.DataFrame(dict(zip(match.answer_columns, self.repeated(given, match, values))),
                           given.row_labels)
        own = own.rename(columns={name: f"data_{name}" for name in ("observed", *added)})
        return own.iloc[np.arange(n_rows).repeat(len(self.targets))].assign(**added)

    def __call__(self, rows: Any) -> pd.DataFrame:
        given = self.given(rows)
        match = self.match(given.labels)
        n_rows = len(given.cells)
        values = self.stand_ins.repeat(n_rows, axis=1)
        matrix = np.asarray(given.cells) if self.all_numbers and n_rows < FEW_ROWS else None
        if matrix is not None and matrix.dtype.kind in "fiu":
            values[match.slots] = matrix.take(match.places, axis=1).T
        else:
            for slot, place in zip(match.slots, match.places):
                values[slot] = self.numbers(slot, given.column(place))
        if self.targets:
            return self.curves(given, match, values)
        answers = np.empty((n_rows, len(PREDICTED)))
        check(library().marlik_results_predict_groups(
            self.handle, values.ctypes.data, n_rows, n_rows,
            values[self.n_named].ctypes.data if self.n_named < self.n_inputs else None,
            values[-2].ctypes.data if match.has_target else None,
            values[-1].ctypes.data if match.has_weights else None, answers.ctypes.data))
        answers = answers if match.has_target else answers[:, :-1]
        if self.all_numbers:
            table = np.concatenate((values.take(match.shown, axis=0).T, answers), axis=1)
            return pd.DataFrame(table, given.row_labels, match.answer_columns.view(), copy=False)
        table = dict(zip(match.answer_columns, [*self.repeated(given, match, values), *answers.T]))
        return pd.DataFrame(table, given.row_labels)
