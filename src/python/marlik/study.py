"""A results file. Tables come from marlik's commands, and predictions from its library."""

import os
import re
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Container, Iterator, Optional

import pandas as pd

from .columns import Header, distinct, from_text, name_of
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


def is_file(rows: Any) -> bool:
    return isinstance(rows, (str, os.PathLike))


def runs_of(texts: pd.DataFrame, predictor: Predictor, frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The table that `marlik next` printed, with the labels and the levels of these frames."""
    places = [predictor.locate(frame.columns) for frame in frames]
    columns = {}
    for slot, name in enumerate(predictor.names[:predictor.n_inputs]):
        heading = f"data_{name}" if name in ("mean", "sd") else name
        given = [frame.iloc[:, own[slot]] for frame, own in zip(frames, places) if slot in own]
        if heading in texts:
            label = given[0].name if given and heading == name else heading
            originals = (value for cells in given for value in distinct(cells)[1])
            columns[label] = from_text(predictor.kinds[slot], texts[heading], originals)
    return pd.DataFrame({**columns, **texts[["mean", "sd"]].astype(float)})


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
                try:
                    yield scratch / self.path
                except BadInput as error:
                    message = str(error).replace(str(scratch / self.path), "the study")
                    raise BadInput(message) from None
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

    def _table(self, rows: Any, scratch: Path, model: str = "average",
               unread: Container[int] = ()) -> Path:
        """A data file with these rows."""
        if is_file(rows):
            return Path(rows).absolute()
        return write_table(self._predictor(model).columns(rows, unread), scratch / FRAME_FILE)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """`marlik show --csv`, from the best model down."""
        table = read_table(self._output("show", "--csv"), ["label"])
        return table.sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """`marlik effects`: a row for each input."""
        return self._labelled(read_table(self._output("effects", "--csv"), ["input"]))

    @cached_property
    def effects_by_target(self) -> pd.DataFrame:
        """`marlik effects --by-target`, for a curve: a row for each target and input."""
        printed = self._output("effects", "--by-target", "--csv")
        return self._labelled(read_table(printed, ["target", "input"]))

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        labels = {name_of(label): label for label in ([] if self._rows is None else self._rows)}
        return table.assign(input=[labels.get(name, name) for name in table["input"]])

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """`marlik show --coefficients`: a row for each term of the formula."""
        return read_table(self._output("show", "--coefficients", "--csv"), ["term"])

    def predict(self, rows: Any, model: str = "average", *, slopes: bool = False, draws: int = 0,
                seed: int = 1) -> pd.DataFrame:
        """The columns of `marlik predict`, for a DataFrame (whose index is kept), a dict, an array
        with the inputs in order, or a data file. `model` may also be "best", or a label.

        `slopes` adds the mean's slope in each numeric input, with its sd. `draws` adds that many
        functions from the posterior, which `seed` fixes. For a curve, each row is repeated for each
        target.
        """
        own = None if is_file(rows) else self._predictor(model)(rows)
        if own is not None and not slopes and not draws:
            return own
        with scratch_folder() as scratch:
            printed = read_table(self._output(
                "predict", self._table(rows, scratch, model), f"--model={model}",
                f"--draws={draws}", f"--seed={seed}", *["--slopes"] * slopes, scratch=scratch))
        if own is None:
            return printed
        added = printed.iloc[:, own.shape[1]:].astype(float).set_axis(own.index)
        return pd.concat([own.rename(columns={name: f"data_{name}" for name in added}), added],
                         axis=1)

    def solve(self, rows: Any, input: Any, model: str = "average") -> pd.DataFrame:
        """`marlik solve`: the values of `input` that give each row's target, with their intervals.

        Rows have the target and the other inputs. A solution has its row's label in the index.
        """
        predictor, name = self._predictor(model), name_of(input)
        slots = Header(predictor.inputs).find(name)
        with scratch_folder() as scratch:
            texts = read_table(self._output(
                "solve", self._table(rows, scratch, model, unread=slots), f"--model={model}",
                f"--for={predictor.inputs[slots[0]] if slots else name}", scratch=scratch), None)
        numbers = texts.pop("row").astype(int)
        found = {key: from_text(predictor.kinds[slots[0]], cells) for key, cells in texts.items()}
        labels = None if is_file(rows) else predictor.given(rows).row_labels
        places = numbers.to_numpy() - 1
        return pd.DataFrame({"row": numbers, **found}).set_axis(
            places if labels is None else labels[places])

    def next(self, n: int = 1, goal: Optional[str] = None, *, candidates: Any = None,
             model: str = "average") -> pd.DataFrame:
        """`marlik next`: n rows of inputs to run next, with the mean and sd predicted there.

        `goal` is "minimise" or "maximise"; without one, the runs are those that teach most. They
        are chosen among the rows of `candidates`, or else inside the fitted ranges.
        """
        if goal not in (None, "minimise", "maximise", "minimize", "maximize"):
            raise BadInput(f'goal must be "minimise", "maximise" or None, not {goal!r}')
        options = [f"--runs={n}", f"--model={model}", *[f"--{goal}"] * bool(goal)]
        with scratch_folder() as scratch:
            if candidates is not None:
                options.append(f"--candidates={self._table(candidates, scratch, model)}")
            texts = read_table(self._output("next", *options, scratch=scratch), None)
        frames = [each for each in (self._rows, candidates) if isinstance(each, pd.DataFrame)]
        return runs_of(texts, self._predictor(model), frames)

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
