"""The rows to plot. They are streamed: sums cover all of them, and a sample is kept."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Collection, Iterator, Optional

import h5py
import numpy as np
import xarray as xr

from .failure import BadInput
from .program import Program, block_rows
from .results import Results, ResultsFile
from .text import counted

MOST_SAMPLED = 5000
MOST_SAMPLED_CELLS = 10_000_000
N_EXTREMES = 10  # kept beside the sample, which would miss the one wrong value in a million
# The columns that follow the inputs in a block.
TARGET, MEAN, RESIDUAL, WEIGHT, Z, SLACK, COVERED, HELD_COVERED, NUMBER = range(-9, 0)
# Below these, 1 - leverage is lost in rounding, or in the way back from a transform.
LEAST_SLACK, LEAST_TRANSFORMED_SLACK = 1e-9, 0.05


@dataclass
class Rows:
    """Every array is by kept row."""
    x: np.ndarray
    t: np.ndarray
    mean: np.ndarray
    residual: np.ndarray  # on the modelled scale
    weights: np.ndarray
    z: np.ndarray  # the residual over that row's noise sd
    slack: np.ndarray  # 1 - leverage, if the row was fitted
    at_random: np.ndarray  # False for the rows that were kept only for their residual
    numbers: np.ndarray
    count: int
    weight: float  # of all rows
    rmse: float  # weighted and on the modelled scale, like train_mse
    coverage: float  # of the 95% predictive interval
    held_out_coverage: float  # of those from the other rows; NaN if that cannot be told
    fitted: bool = False  # known to be the rows that the job fitted
    is_searched: bool = True  # all were predicted, and not only the sample

    @property
    def described(self) -> str:
        all_rows = f"the {counted(self.count, 'fitted row' if self.fitted else 'row')}"
        if self.at_random.sum() == self.count:
            return all_rows
        extremes = f", and the {N_EXTREMES} with the largest residuals (rings)"
        return f"a random {self.at_random.sum():,} of {all_rows}" + extremes * self.is_searched


def predicted_blocks(results: Results, program: Program, table: Path) -> Iterator[np.ndarray]:
    """The usable rows of `table`: the inputs, and then TARGET to NUMBER."""
    n_inputs, first, interval_in_sds = len(results.inputs), 0, results.interval_in_sds
    for block in program.blocks("predict", table, n_inputs, "--weights"):
        if block.columns[n_inputs] == "mean":
            raise BadInput(f"{table} has no column '{results.target}', the target")
        t = block.values[:, n_inputs]
        mean, median, sd, sd_model, lower, upper, weight = (block[name].values for name in (
            "mean", "median", "sd", "sd_model", "lower", "upper", "weight"))
        noise = np.sqrt(np.maximum((sd - sd_model) * (sd + sd_model), 0))
        # Far outside the training range, rounding hides the noise in sd.
        noise = np.where(noise > 1e-6 * sd, noise, (results.of_best("beta") * weight) ** -0.5)
        slack = 1 - (sd_model / noise) ** 2
        slack[slack < (LEAST_TRANSFORMED_SLACK if results.symbol else LEAST_SLACK)] = np.nan
        centre = results.modelled(median if results.symbol else mean)
        residual, reach = results.modelled(t) - centre, results.modelled(upper) - centre
        if results.symbol:  # only quantiles map back exactly
            noise = reach / interval_in_sds * noise / sd
        # Left out, the residual grows by 1 / slack, and the variance from 2 - slack to 1 / slack.
        held_covered = np.heaviside(reach * np.sqrt(slack / (2 - slack)) - np.abs(residual), 1)
        usable = np.isfinite(residual) & (weight > 0)
        yield np.column_stack([
            block.values[:, :n_inputs], t, mean, residual, weight, residual / noise, slack,
            (lower <= t) & (t <= upper), held_covered, first + np.arange(len(t))])[usable]
        first += len(t)


def without_copies(block: np.ndarray, seen: set[bytes]) -> np.ndarray:
    """The rows whose inputs and target are not yet in `seen`, which gets them."""
    is_new = np.zeros(len(block), bool)
    for i, row in enumerate(block[:, :MEAN] + 0.0):
        is_new[i] = row.tobytes() not in seen
        seen.add(row.tobytes())
    return block[is_new]


def read_rows(results: Results, program: Program, table: Path,
              omitted: Collection[float] = ()) -> Rows:
    """`omitted` holds the numbers of rows, from 0."""
    width = len(results.inputs) - TARGET
    n_sampled = min(MOST_SAMPLED, MOST_SAMPLED_CELLS // width)
    random = np.random.default_rng(1)
    sample, extremes, keys = np.empty((0, width)), np.empty((0, width)), np.empty(0)
    count, squares, weight, covered = 0, 0.0, 0.0, np.zeros(2)
    seen: set[bytes] = set()
    for block in predicted_blocks(results, program, table):
        if "\n  duplicates: drop\n" in results.attrs["config"]:
            block = without_copies(block, seen)
        block = block[~np.isin(block[:, NUMBER], list(omitted))]
        count += len(block)
        squares += block[:, WEIGHT] @ block[:, RESIDUAL] ** 2
        weight += np.sum(block[:, WEIGHT])
        covered += np.sum(block[:, [COVERED, HELD_COVERED]], axis=0)
        keys = np.concatenate([keys, random.random(len(block))])
        lowest = np.argsort(keys)[:n_sampled]
        sample, keys = np.vstack([sample, block])[lowest], keys[lowest]
        extremes = np.vstack([extremes, block])
        extremes = extremes[np.argsort(np.abs(extremes[:, Z]))[-N_EXTREMES:]]
    if count == 0:
        raise BadInput(f"{table} has no row with both a target and a prediction")
    kept = np.vstack([sample, extremes[~np.isin(extremes[:, NUMBER], sample[:, NUMBER])]])
    t, mean, residual, weights, z, slack = kept[:, TARGET:COVERED].T
    return Rows(kept[:, :TARGET], t, mean, residual, weights, z, slack,
                np.arange(len(kept)) < len(sample), kept[:, NUMBER], count, weight,
                math.sqrt(squares / weight), *covered / count)


def stored_table(results: Results, program: Program) -> Optional[Path]:
    """The rows that the results file itself holds, if any, as a table for `predict`."""
    data, names = results.group("data"), [*results.inputs, results.target]
    columns: list[xr.DataArray]
    if data is not None:
        columns = [data["x"], data["t"]]
        if "weights_column" in results.attrs:
            columns.append(data["weights"])
            names.append(results.attrs["weights_column"])
        elif "sigma_column" in results.attrs:
            columns.append(data["weights"] ** -0.5)
            names.append(results.attrs["sigma_column"])
    elif results.ensemble is not None:
        columns = [results.ensemble["data_x"], results.ensemble["data_t"]]
    else:
        return None
    step = block_rows(len(names))
    return program.write_table(names, (
        np.column_stack([column[first:first + step].values for column in columns])
        for first in range(0, columns[0].shape[0], step)))


def rows_file(results: Results) -> Path:
    """The file that holds the rows of these results. A kill during --overwrite can leave them
    under a second name, and another job's under the first."""
    path = results.path.resolve()
    if "rows_file" not in results.attrs:
        return path
    path = path.with_suffix(".rows.h5") if path.suffix == ".h5" else Path(f"{path}.rows")
    replaced = Path(f"{path}.replaced")
    if h5py.is_hdf5(replaced):
        with h5py.File(replaced, "r") as file:
            if file.attrs.get("identity") == results.attrs["rows_identity"]:
                return replaced
    return path


def sample_of_neighbours(results: Results, program: Program) -> Rows:
    """A process on neighbours is slow to predict every row, and keeps them all. So a sample is
    taken from those. Inputs that the model lacks stay in the middle of their ranges."""
    attrs = results.posterior.attrs
    with h5py.File(rows_file(results), "r") as file:
        group = file.get("rows", file)[results.label]
        count = len(group["t"])
        chosen = np.sort(np.random.default_rng(1).choice(count, min(count, MOST_SAMPLED), False))
        u, t = [each[chosen] for each in group["u"]], group["t"][:][chosen]
        weights = group["weight"][:][chosen] if "weight" in group else np.ones(len(t))
    x = np.tile(results.point_at(0.5), (len(t), 1))
    for column, values in zip(np.atleast_1d(attrs.get("part_inputs", range(len(u)))), u):
        x[:, column] = results.unmapped(column, values)
    t, gain = {"ln": (np.exp(t), np.exp(t)), "sqrt": (t * t, 2 * t), "": (t, 1)}[results.symbol]
    columns = {**dict(zip(results.inputs, x.T)), results.target: t}
    if "weights_column" in results.attrs:
        columns[results.attrs["weights_column"]] = weights
    elif "sigma_column" in results.attrs:
        columns[results.attrs["sigma_column"]] = gain * weights ** -0.5
    table = program.write_table(list(columns), [np.column_stack(list(columns.values()))])
    return replace(read_rows(results, program, table), count=count, fitted=True,
                   is_searched=False)


def are_fitted(results: Results, rows: Rows) -> bool:
    """Whether they have the job's total weight, which merging copies keeps, and its error."""
    total = results.attrs["n_rows"] * results.attrs["mean_weight"]
    t = results.modelled(rows.t)
    rounding = 1e-7 * np.ptp(t) + 1e-12 * np.max(np.abs(t))
    return math.isclose(rows.weight, total, rel_tol=1e-7) and math.isclose(
        rows.rmse, math.sqrt(results.of_best("train_mse")), rel_tol=1e-4, abs_tol=rounding)


def without_outliers(results: Results, program: Program, table: Path, rows: Rows) -> Rows:
    """The job names them by line, which `predict` does not print. They are the worst fitted."""
    worst = np.argsort(-np.abs(rows.residual) * np.sqrt(rows.weights))
    n_outliers = np.size(results.attrs["set_aside"])
    rest = read_rows(results, program, table, rows.numbers[worst[:n_outliers]])
    return rest if are_fitted(results, rest) else rows


def job_table(results: ResultsFile, program: Program) -> Path:
    """The job's data file, of which the program then reads the job's lines."""
    table = Path(results.attrs["data_file"])
    if lines := re.search(r"^  lines: (\S+)$", results.attrs["config"], re.M):
        program.lines[table] = lines[1]
    return table


def find_rows(results: Results, program: Program,
              given: Optional[Path]) -> tuple[Optional[Rows], Optional[str]]:
    """The rows of `given`, or else the job's, and a remark if they are not the fitted ones."""
    if not results.has_models:
        program.predicts = False
        return None, "The job had keep_models: none, so no rows or predictions are shown."
    if "rows_file" in results.attrs:
        try:
            program.predict(results.inputs, results.point_at(0.5)[None])
        except BadInput as error:
            program.predicts = False
            return None, f"The plots that need predictions are left out: {error}."
    if "neighbours_used" in results.posterior.attrs and not given:
        return sample_of_neighbours(results, program), None
    table = given or stored_table(results, program)
    if table and not given:
        rows = read_rows(results, program, table)
        rows.fitted = True
        return rows, None
    advice = "so the plots of rows are left out. --data FILE supplies them."
    if not table and results.generated:
        return None, f"An updated file holds no generated rows, {advice}"
    table = table or job_table(results, program)
    try:
        if not table.is_file():
            raise BadInput(f"{table} is not a regular file" if table.exists()
                           else f"there is no file {table}")
        rows = read_rows(results, program, table)
    except (BadInput, PermissionError) as error:
        if given:
            raise BadInput(str(error))
        return None, f"The job's data cannot be read ({error}), {advice}"
    if results.updated:
        return rows, None if given else (
            f"The plots show the rows of {table}, without those that the update added. "
            "--data FILE supplies others.")
    if "set_aside" in results.attrs:
        rows = without_outliers(results, program, table, rows)
    if are_fitted(results, rows):
        rows.fitted = True
        return rows, None
    if given:
        return rows, f"The plots show the rows of {table}, which are not the fitted ones."
    return None, f"{table} no longer holds the rows that were fitted, {advice}"
