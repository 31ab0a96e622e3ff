"""`marlik.run`: keywords become a command line, and the real job runs."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence, Union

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


def categories_of(frame: pd.DataFrame, targets: list[str], settings: dict[str, Any]) -> list[str]:
    """A file cannot say that a column of numbers is categorical."""
    def listed(key: str, otherwise: Any = ()) -> list[str]:
        names = otherwise if settings.get(key) is None else settings[key]
        return [names] if isinstance(names, str) else [str(name) for name in names]
    used = set(listed("inputs", frame.columns)) - {*listed("exclude"), *targets}
    typed = [str(name) for name in frame.select_dtypes("category") if str(name) in used]
    return list(dict.fromkeys(listed("categories") + typed))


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


def run(rows: Rows, /, target: Union[str, Sequence[str], None] = None, *,
        ranks: Optional[int] = None, output: FilePath = "results.h5", overwrite: bool = False,
        quiet: bool = False, **settings: Any) -> Union[Study, dict[str, Study]]:
    """Runs the job on a DataFrame, a data file or a config, by default with a rank on each core.

    Other keywords are keys of the config: `replicates=0`, `inputs=["T", "P"]`, `prior={"beta": 1}`.
    A list of targets gives a dict of studies. After an interruption, the same call resumes.
    """
    frame = rows if isinstance(rows, pd.DataFrame) else None
    given = np.array([] if target is None else target, object)
    targets = [str(name) for name in given.flat]
    quoted = ",".join(f'"{name}"' for name in targets)
    if frame is not None and not targets:
        raise BadInput("a DataFrame needs target=, the column to predict")
    if frame is not None:
        settings["categories"] = categories_of(frame, targets, settings) or None
    output = Path(output).absolute()
    with tempfile.TemporaryDirectory(prefix="marlik-") as folder:
        if settings.get("test") is not None:
            settings["test"] = as_file(settings["test"], folder, "test.csv")
        call(*launcher(ranks), as_file(rows, folder, "DataFrame.csv"), f"--output={output}",
             *[f"--target={quoted}"] * bool(targets), *options_for(settings),
             *["--overwrite"] * overwrite, *["--quiet"] * quiet)
    studies = [Study(path, frame) for path in outputs_of(output, targets)]
    return dict(zip(targets, studies)) if given.ndim > 0 and targets else studies[0]
