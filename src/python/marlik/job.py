"""`marlik.run`: keywords become a command line, and the real job runs."""

import json
import os
import re
from pathlib import Path
from typing import Any, Optional, Sequence, Union

import numpy as np
import pandas as pd

from . import locations
from .columns import CATEGORY, NUMBER, Header, as_column, kind_of, name_of
from .errors import BadInput
from .keywords import by_path, options_for
from .program import FRAME_FILE, MARLIK, TEST_FILE, FilePath, Rows, call, scratch_folder
from .study import Study
from .table_file import write_table

Settings = dict[str, Any]  # by their paths in the config


def with_names(value: Any, names: dict[Any, str]) -> Any:
    """A setting, with the job's names in place of these labels of columns."""
    if isinstance(value, (str, tuple)) and pd.api.types.is_hashable(value) and value in names:
        return names[value]
    if isinstance(value, dict):
        return {key: with_names(each, names) for key, each in value.items()}
    if isinstance(value, (list, tuple, np.ndarray, pd.Index, pd.Series)):
        return [with_names(each, names) for each in value]
    return name_of(value) if isinstance(value, (pd.Timestamp, pd.Period)) else value


def listed(value: Any) -> list[str]:
    return [str(each) for each in np.array([] if value is None else value, object).flat]


def places(header: Header, settings: Settings, *keys: str) -> set[int]:
    """Of the columns that these keys of `data` name."""
    return {place for key in keys for name in listed(settings.get(f"data.{key}"))
            for place in header.find(name)}


def kinds_of(frame: pd.DataFrame, settings: Settings) -> list[int]:
    """By each column's type, unless its role in the job decides."""
    header = Header(frame.columns)
    kinds = [kind_of(cells) for _, cells in frame.items()]
    for place in places(header, settings, "group_by"):
        cells = frame.iloc[:, place]  # the job keeps an input of fractions a number
        if cells.dtype.kind != "f" or (cells.dropna() % 1 == 0).all():
            kinds[place] = CATEGORY
    for place in places(header, settings, "categories"):
        kinds[place] = CATEGORY
    for place in places(header, settings, "target", "weights", "sigma"):
        kinds[place] = NUMBER
    return kinds


def declared_categories(frame: pd.DataFrame, settings: Settings) -> list[str]:
    """The job leaves out text that is mostly distinct, unless it is listed as a category."""
    header = Header(frame.columns)
    used = places(header, settings, "inputs") or set(range(frame.shape[1]))
    used -= places(header, settings, "exclude", "target", "weights", "sigma")
    typed = [header.names[place] for place, dtype in enumerate(frame.dtypes)
             if place in used and isinstance(dtype, pd.CategoricalDtype)]
    return list(dict.fromkeys(listed(settings.get("data.categories")) + typed))


def write_frame(frame: pd.DataFrame, kinds: Sequence[int], path: Path) -> Path:
    if frame.empty:
        raise BadInput(f"a DataFrame has no {'columns' if len(frame) else 'rows'}")
    return write_table((as_column(name_of(label), kind, cells)
                        for kind, (label, cells) in zip(kinds, frame.items())), path)


def path_of(rows: Any, argument: str) -> Path:
    if not isinstance(rows, (str, os.PathLike)):
        raise BadInput(f"{argument} must be a DataFrame or a path, not {type(rows).__name__}")
    return Path(rows).absolute()


def hand_over(rows: Rows, settings: Settings, scratch: Path) -> list[str]:
    """Writes any DataFrames to files, and gives the arguments of `marlik run`."""
    settings, test = dict(settings), settings.get("data.test")
    fitted_kinds: dict[str, int] = {}
    if isinstance(rows, pd.DataFrame):
        if "data.target" not in settings:
            raise BadInput("a DataFrame needs target=, the column to predict")
        kinds = kinds_of(rows, settings)
        fitted_kinds = dict(zip(map(name_of, rows.columns), kinds))
        write_frame(rows, kinds, scratch / FRAME_FILE)
        settings.update(by_path({"categories": declared_categories(rows, settings) or None}))
        config = scratch / "job.json"  # since --target cannot spell every name
        config.write_text(json.dumps({"data": {"file": FRAME_FILE}}))
        first = [str(config)]
    else:
        targets = ",".join(f'"{name}"' for name in listed(settings.get("data.target")))
        first = [str(path_of(rows, "rows")), *[f"--target={targets}"] * bool(targets)]
    if isinstance(test, pd.DataFrame):
        kinds = [fitted_kinds.get(name_of(label), kind)
                 for label, kind in zip(test.columns, kinds_of(test, settings))]
        settings["data.test"] = write_frame(test, kinds, scratch / TEST_FILE)
    elif test is not None:
        settings["data.test"] = path_of(test, "test")
    return [*first, *options_for(settings)]


def launcher(ranks: Optional[int]) -> list[object]:
    if ranks is not None and ranks < 1:
        raise BadInput(f"ranks must be at least 1, not {ranks}")
    if ranks == 1:
        return [MARLIK, "run"]
    return [locations.SCRIPTS / "workstation.sh", *([f"--ranks={ranks}"] if ranks else [])]


def outputs_of(output: Path, targets: list[str]) -> list[Path]:
    """The names that the job gives the results of several targets."""
    if len(targets) < 2:
        return [output]
    paths: list[str] = []
    for number, target in enumerate(targets, 1):
        word = re.sub(r"[^-0-9A-Za-z\x80-\U0010ffff]", "_", target)
        stem = f"{str(output).removesuffix('.h5')}.{word.encode()[:100].decode(errors='ignore')}"
        is_taken = f"{stem}.h5".encode().lower() in (path.encode().lower() for path in paths)
        paths.append(f"{stem}.{number}.h5" if is_taken else f"{stem}.h5")
    return [Path(path) for path in paths]


def expanded(targets: list[str], printed: str) -> list[str]:
    """The columns that patterns and datasets stood for. A job of several ends with their lines."""
    names = re.findall(r"^(.+?)  .*\.h5$", printed.rpartition("\n\n")[2], re.MULTILINE)
    is_literal = len(names) == len(targets) and not re.search(r"[*?]", "".join(targets))
    return names if names and targets and not is_literal else targets


def run(rows: Rows, /, target: Union[str, Sequence[str], None] = None, *,
        ranks: Optional[int] = None, output: FilePath = "results.h5", overwrite: bool = False,
        quiet: bool = False, **keywords: Any) -> Union[Study, dict[str, Study]]:
    """Runs the job on a DataFrame, a data file or a config, by default with a rank on each core.

    Other keywords are keys of the config: `replicates=0`, `inputs=["T", "P"]`, `prior={"beta": 1}`.
    Several targets give a dict of studies, or with `together=True` one study of their curve. After
    an interruption, the same call resumes.
    """
    frame = rows if isinstance(rows, pd.DataFrame) else None
    names = {label: name_of(label) for label in ([] if frame is None else frame.columns)
             if label != name_of(label)}
    settings = with_names(by_path({"target": target, **keywords}), names)
    output = Path(output).absolute()
    with scratch_folder() as scratch:
        printed = call(*launcher(ranks), *hand_over(rows, settings, scratch), f"--output={output}",
                       *["--overwrite"] * overwrite, *["--quiet"] * quiet, scratch=scratch)
    if settings.get("data.together"):
        return Study(output, frame)
    targets = settings.get("data.target")
    columns = expanded(listed(targets), printed)
    studies = [Study(path, frame) for path in outputs_of(output, columns)]
    if columns != listed(targets):
        return dict(zip(columns, studies))
    if target is not None and isinstance(targets, list):
        return dict(zip(target, studies))
    return studies[0]
