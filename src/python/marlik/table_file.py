"""Writes typed columns as the HDF5 table that docs/data.md describes."""

from itertools import groupby
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence

import h5py
import numpy as np

from .columns import CATEGORY, DATE, NUMBER, Column
from .errors import Error

MOST_NAMES, MOST_ENUM_BYTES = 1000, 60000  # an attribute or a type must be under 64 KiB
MEMBER_OVERHEAD = 12  # its value, and the padding of its name


def stored_levels(column: Column) -> np.ndarray:
    """An enum is far quicker to read than strings, but cannot hold many levels."""
    if 0 < sum(len(level.encode()) + MEMBER_OVERHEAD for level in column.levels) < MOST_ENUM_BYTES:
        members = {level: code for code, level in enumerate(column.levels)}
        return column.values.astype(h5py.enum_dtype(members, basetype="i4"))
    return np.array([*column.levels, ""], h5py.string_dtype())[column.values]


def datasets_of(columns: Iterable[Column]) -> Iterator[tuple[Sequence[Column], np.ndarray]]:
    """Neighbouring columns of numbers share a dataset, so that a wide table is read quickly."""
    for kind, neighbours in groupby(columns, lambda column: column.kind):
        run, width = list(neighbours), MOST_NAMES if kind == NUMBER else 1
        for first in range(0, len(run), width):
            part = run[first:first + width]
            yield part, (stored_levels(part[0]) if kind == CATEGORY else
                         part[0].values if len(part) == 1 else
                         np.stack([column.values for column in part], axis=1))


def attributes_of(columns: Sequence[Column], values: np.ndarray) -> dict[str, Any]:
    attributes: dict[str, Any] = {"marlik_columns": [column.name for column in columns]}
    if columns[0].kind == DATE:
        attributes.update(units="days since 1970-01-01", calendar="proleptic_gregorian")
    if values.dtype.kind == "i":
        attributes.update(missing_value=-1)
    return attributes


def write_table(columns: Iterable[Column], path: Path) -> Path:
    """marlik lists datasets by name, so they are numbered to keep the columns in order."""
    try:
        with h5py.File(path, "w", locking=False) as file:
            for number, (part, values) in enumerate(datasets_of(columns)):
                dataset = file.create_dataset(f"{number:07}", data=values)
                dataset.attrs.update(attributes_of(part, values))
    except (OSError, RuntimeError) as error:
        raise Error(f"cannot write the DataFrame to {path.parent}: {error}; "
                    "TMPDIR names another folder") from None
    return path
