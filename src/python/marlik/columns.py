"""What pandas' types mean to marlik. `run` and `predict` both convert by these rules."""

import datetime
import re
from numbers import Integral, Real
from typing import Any, Container, Iterable, NamedTuple, Sequence

import numpy as np
import pandas as pd

from .errors import BadInput

NUMBER, CATEGORY, DATE = range(3)  # marlik_input_kind
DAY = np.timedelta64(1, "D")
EPOCH = np.datetime64("1970-01-01")
INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[-+:.\dZ]*)?")
MOMENTS = (datetime.date, datetime.time, np.datetime64, pd.Period)
DURATIONS = (datetime.timedelta, np.timedelta64)
# By the answers of pandas' infer_dtype. Any other column is a category.
KIND_OF_CONTENT = {
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal", "empty", "timedelta",
                     "timedelta64"], NUMBER),
    **dict.fromkeys(["date", "datetime", "datetime64", "period", "time"], DATE),
}


class Column(NamedTuple):
    name: str
    kind: int
    values: np.ndarray  # numbers or days, NaN if missing; or indices of levels, -1 if missing
    levels: Sequence[str] = ()


def name_of(label: Any) -> str:
    """A column's name in the job: on one line and trimmed, as the header of a file would be."""
    return INVISIBLE.sub(" ", str(label)).strip() or "''"


class Header:
    """The names of some rows' columns."""

    def __init__(self, labels: Iterable[Any]) -> None:
        self.names = [name_of(label) for label in labels]
        self.places: dict[str, list[int]] = {}  # by name in lower case
        for place, name in enumerate(self.names):
            self.places.setdefault(name.lower(), []).append(place)

    def find(self, name: str, others: Container[str] = ()) -> list[int]:
        """The column's place, if any. As in a file, a name matches in any letter case, unless
        that is another of the job's."""
        alike = self.places.get(name.lower(), [])
        found = ([place for place in alike if self.names[place] == name] or
                 [place for place in alike if self.names[place] not in others])
        if len(found) > 1:
            raise BadInput(f"the rows have {len(found)} columns named '{name}'")
        return found


def in_utc(moment: Any) -> np.datetime64:
    if isinstance(moment, pd.Period):
        moment = moment.start_time
    if isinstance(moment, datetime.time):
        moment = datetime.datetime.combine(EPOCH.item(), moment)
    if getattr(moment, "tzinfo", None):
        moment = moment.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return moment.to_datetime64() if isinstance(moment, pd.Timestamp) else np.datetime64(moment)


def level_of(value: Any) -> str:
    """A value's name as a level. Equal values of different types, as 2 and 2.0, have one name."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, (datetime.date, np.datetime64)):
        return str(np.datetime_as_string(in_utc(value), "auto"))
    if isinstance(value, DURATIONS):
        return str(pd.Timedelta(value))
    if isinstance(value, Real) and not isinstance(value, bool):
        is_whole = isinstance(value, Integral) or float(value).is_integer()
        return str(int(value)) if is_whole else repr(float(value))
    text = str(value)
    return text if text and text == text.strip() and not INVISIBLE.search(text) else repr(text)


def distinct(cells: Any) -> tuple[np.ndarray, Iterable[Any]]:
    """Each cell's index among the distinct values, or -1 if it is missing; and those values."""
    try:
        return pd.factorize(np.asarray(cells) if cells.dtype == object else cells)
    except TypeError:  # lists and the like have no hash
        return pd.factorize(pd.Series(cells).map(str, na_action="ignore"))


def spread(codes: np.ndarray, values: Sequence[float], missing: float = np.nan) -> np.ndarray:
    """By cell, from a number for each distinct value."""
    return np.array([*values, missing])[codes]


def days_of(moments: Any) -> Any:
    """Since 1970. Whole seconds are divided once, so that a time has the bits of its ISO text."""
    seconds = moments.astype("M8[s]")
    second = np.timedelta64(1, "s")
    return ((seconds - EPOCH) / second + (moments - seconds) / second) / (DAY / second)


def as_days(cells: Any, read_text: Any = pd.Timestamp) -> np.ndarray:
    """`read_text` gives the moment, or the days, of a cell that has no type of date."""
    if cells.dtype.kind == "M":
        return days_of(np.asarray(getattr(cells, "values", cells)))  # which are in UTC
    codes, values = distinct(cells)
    moments = (each if isinstance(each, MOMENTS) else read_text(str(each)) for each in values)
    return spread(codes, [each if isinstance(each, float) else days_of(in_utc(each))
                          for each in moments])


def as_numbers(name: str, cells: Any) -> np.ndarray:
    """A duration is in days, as the difference of two dates is."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiubm":
        return np.asarray(cells) / DAY if cells.dtype.kind == "m" else np.asarray(cells, float)
    if cells.dtype.kind in "fiub":  # pandas' own, with NA for a missing value
        return cells.to_numpy(float, na_value=np.nan)
    codes, values = distinct(cells)
    return spread(codes, [number_of(name, value) for value in values])


def number_of(name: str, value: Any) -> float:
    if isinstance(value, DURATIONS):
        return pd.Timedelta(value) / DAY
    try:
        if not isinstance(value, (*MOMENTS, complex)):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadInput(f"column '{name}' must hold numbers, but has {value!r:.60}")


def as_category(name: str, cells: Any) -> Column:
    codes, values = distinct(cells)
    merged, levels = pd.factorize(np.array([level_of(value) for value in values], object))
    return Column(name, CATEGORY, spread(codes, merged, -1).astype(np.int32), list(levels))


def is_iso_date(text: Any) -> bool:
    return bool(ISO_DATE.fullmatch(text)) and pd.notna(pd.to_datetime(text, errors="coerce"))


def kind_of(cells: pd.Series) -> int:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return CATEGORY
    if cells.dtype.kind in "fium":
        return NUMBER
    present = cells.dropna()
    content = pd.api.types.infer_dtype(present)
    if content == "string" and len(present) and is_iso_date(present.iloc[0]):
        return DATE if all(map(ISO_DATE.fullmatch, present.unique())) else CATEGORY
    return KIND_OF_CONTENT.get(content, CATEGORY)


def as_column(name: str, kind: int, cells: pd.Series) -> Column:
    if kind == CATEGORY:
        return as_category(name, cells)
    if kind == NUMBER:
        return Column(name, kind, as_numbers(name, cells))
    try:
        return Column(name, kind, as_days(cells))
    except ValueError as error:
        raise BadInput(f"column '{name}' must hold dates: {error}") from None


def moment_of(text: str) -> Any:
    """A date or a time of day, as the commands print them."""
    is_time = "-" not in text
    moment = np.datetime64(f"{EPOCH}T{text}" if is_time else text, "us").item()
    return moment.time() if is_time else moment


def from_text(kind: int, texts: pd.Series, originals: Iterable[Any] = ()) -> pd.Series:
    """A column that a command printed. A level becomes the one of `originals` that it names."""
    if kind == NUMBER:
        return texts.astype(float)
    if kind == DATE:
        return texts.map(moment_of, na_action="ignore")
    by_level = {level_of(value): value for value in originals}
    return pd.Series([by_level.get(text, text) for text in texts])
