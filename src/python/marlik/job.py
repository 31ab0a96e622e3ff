"""`marlik.run`: keywords become a command line, and the real job runs."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, Iterator, Optional

import numpy as np
import pandas as pd

from . import locations
from .errors import BadInput
from .program import MARLIK, FilePath, Rows, as_file, call
from .study import Study

SECTION_OF = {
    **dict.fromkeys(["inputs", "exclude", "categories", "group_by", "weights", "sigma", "test",
                     "transform", "outliers", "duplicates"], "data."),
    **dict.fromkeys(["keep_data", "keep_models"], "output."),
}


def plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (range, np.ndarray, np.generic, pd.Index, pd.Series)):
        return np.asarray(value).tolist()
    raise BadInput(f"a setting cannot be a {type(value).__name__}")


def options_for(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """JSON is YAML. A dict sets its keys one by one, so that a config's others stay."""
    for key, value in settings.items():
        key = (prefix or SECTION_OF.get(key, "")) + key
        if isinstance(value, dict):
            yield from options_for(value, f"{key}.")
        elif value is not None:
            yield f"--set={key}={json.dumps(value, default=plain, ensure_ascii=False)}"


def categories_of(frame: pd.DataFrame, target: object, settings: dict[str, Any]) -> list[str]:
    """A file cannot say that a column of numbers is categorical."""
    def listed(key: str, otherwise: Any = ()) -> list[str]:
        names = otherwise if settings.get(key) is None else settings[key]
        return [names] if isinstance(names, str) else [str(name) for name in names]
    used = set(listed("inputs", frame.columns)) - {*listed("exclude"), str(target)}
    typed = [str(name) for name in frame.select_dtypes("category") if str(name) in used]
    return list(dict.fromkeys(listed("categories") + typed))


def launcher(ranks: Optional[int]) -> list[object]:
    if ranks is not None and ranks < 1:
        raise BadInput(f"ranks must be at least 1, not {ranks}")
    if ranks == 1:
        return [MARLIK, "run"]
    return [locations.SCRIPTS / "workstation.sh", *([f"--ranks={ranks}"] if ranks else [])]


def run(rows: Rows, /, target: Optional[str] = None, *, ranks: Optional[int] = None,
        output: FilePath = "results.h5", overwrite: bool = False, quiet: bool = False,
        **settings: Any) -> Study:
    """Runs the job on a DataFrame, a data file or a config, by default with a rank on each core.

    Other keywords are keys of the config: `replicates=0`, `inputs=["T", "P"]`, `prior={"beta": 1}`.
    After an interruption, the same call resumes.
    """
    frame = rows if isinstance(rows, pd.DataFrame) else None
    if frame is not None and target is None:
        raise BadInput("a DataFrame needs target=, the column to predict")
    if frame is not None:
        settings["categories"] = categories_of(frame, target, settings) or None
    output = Path(output).absolute()
    with tempfile.TemporaryDirectory(prefix="marlik-") as folder:
        if settings.get("test") is not None:
            settings["test"] = as_file(settings["test"], folder, "test.csv")
        call(*launcher(ranks), as_file(rows, folder, "DataFrame.csv"), f"--output={output}",
             *([] if target is None else [f"--target={target}"]), *options_for(settings),
             *["--overwrite"] * overwrite, *["--quiet"] * quiet)
    return Study(output, frame)
