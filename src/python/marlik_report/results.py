"""The results file, as docs/results.md describes it. `marlik show` has checked it already."""

from pathlib import Path
from typing import Callable, Optional

import h5netcdf  # noqa: F401 (xarray would miss it only later)
import h5py
import numpy as np
import pandas as pd
import xarray as xr

from .columns import Columns
from .failure import BadInput

FEW_VALUES = 3  # an input with no more is drawn as points
TRANSFORMS: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    "none": ("", np.asarray), "sqrt": ("sqrt", np.sqrt), "log": ("ln", np.log)}


class ResultsFile:
    """What every results file has, whether of one target or of a curve."""

    def __init__(self, path: Path, findings: pd.DataFrame) -> None:
        self.path, self.findings = path, findings
        self.root = self.required("/")
        self.attrs = self.root.attrs
        self.target = self.modelled_target = str(self.attrs["target"])
        inputs = self.required("inputs")
        self.inputs = [str(name) for name in inputs["input"].values]
        self.input_min, self.input_max = inputs["min"].values, inputs["max"].values
        self.columns, self.effects = Columns(path), self.group("effects")

    def has(self, name: str) -> bool:
        with h5py.File(self.path, "r") as file:
            return name in file

    def group(self, name: str) -> Optional[xr.Dataset]:
        """Its variables are read when they are used."""
        if not self.has(name):
            return None
        return xr.open_dataset(self.path.resolve(), engine="h5netcdf", group=name)

    def required(self, name: str) -> xr.Dataset:
        group = self.group(name)
        if group is None:
            raise BadInput(f"{self.path} is damaged: it has no /{name}")
        return group


class CurveResults(ResultsFile):
    """Of targets that were fitted together."""

    def __init__(self, path: Path, findings: pd.DataFrame) -> None:
        super().__init__(path, findings)
        self.targets = self.required("targets")
        self.names = [str(name) for name in self.targets["target"].values]
        self.leading_inputs = (np.arange(len(self.inputs)) if self.effects is None
                               else self.effects["column"].values)

    def point_at(self, share: float) -> np.ndarray:
        point = self.input_min + share * (self.input_max - self.input_min)
        return np.where(list(map(bool, self.columns.levels)), np.round(point), point)


class Results(ResultsFile):
    """Of one target."""

    def __init__(self, path: Path, findings: pd.DataFrame) -> None:
        super().__init__(path, findings)
        self.is_exact = "exact_fit" in findings.index
        if "loo_mse" in self and "cv_mse" not in self:  # format 1
            self.root["cv_mse"] = self.root["loo_mse"]
        self.best = int(self.attrs["best_model"])
        self.labels = [str(label) for label in self["label"]]
        self.label = self.labels[self.best]
        self.has_models = "keep_models" not in self.attrs
        self.posterior = (self.required(f"posterior/{self.label}") if self.has_models
                          else xr.Dataset(attrs=self.attrs))
        self.logged = np.atleast_1d(
            self.posterior.attrs.get("scale_log", np.zeros(len(self.inputs)))).astype(bool)
        self.log_unit = np.atleast_1d(  # c of asinh(x/c), or 0 for ln x
            self.posterior.attrs.get("scale_log_unit", np.zeros(len(self.logged))))
        self.estimators = self.group("estimators")
        self.symbol, self.modelled = TRANSFORMS[self.attrs.get("transform", "none")]
        self.modelled_target = f"{self.symbol}({self.target})" if self.symbol else self.target
        self.ensemble = self.group("ensemble")
        self.n_replicates = int(self.root.sizes.get("replicate", 0))
        self.generated = "data_file" not in self.attrs
        self.updated = self.attrs["n_rows_added"] > 0
        self.below_best = self["log_evidence"] - self.of_best("log_evidence")

    def __contains__(self, name: str) -> bool:
        return name in self.root

    def __getitem__(self, name: str) -> np.ndarray:
        return self.root[name].values

    def of_best(self, name: str) -> float:
        return float(self[name][self.best])

    @property
    def noise_sd(self) -> np.ndarray:
        """Of each model, for a row of the median weight."""
        weight = self.attrs.get("median_weight", self.attrs["mean_weight"])
        return 1 / np.sqrt(self["beta"] * weight)

    @property
    def ranking(self) -> np.ndarray:
        """The models by evidence, after the job's own choice and before those passed over."""
        passed_over = self["passed_over"] if "passed_over" in self else np.zeros(len(self.labels))
        return np.lexsort((-self["log_evidence"], passed_over,
                           np.arange(len(self.labels)) != self.best))

    @property
    def interval_in_sds(self) -> float:
        """Half of the 95% interval on the modelled scale, by Fisher's series for Student's t."""
        calibration = self.group("calibration")
        nu = np.inf if calibration is None else calibration.attrs.get("nu", np.inf)
        degrees = min(nu, self.posterior.attrs["degrees_of_freedom"])
        return float(np.polyval([2.556, 2.822, 2.372, 1.960], 1 / degrees) * np.sqrt(1 - 2 / nu))

    @property
    def is_constant(self) -> bool:
        """Whether the best model ignores the inputs."""
        return self.of_best("n_basis") == 0 or bool(np.isinf(self.of_best("alpha")))

    @property
    def beta_was_given(self) -> bool:
        return bool(np.isinf(self.posterior.attrs["degrees_of_freedom"]))

    def of_parts(self, name: str) -> np.ndarray:
        """A setting of the best model, for each part of its sum. A process has no parts."""
        return np.atleast_1d(self.posterior.attrs.get(f"part_{name}", []))

    @property
    def replicate_noun(self) -> str:
        return "fresh data set" if self.generated else "bootstrap replicate"

    def along(self, column: int, shares: np.ndarray) -> np.ndarray:
        """Values at `shares` of an input's training range, on the best model's scale."""
        low, high = self.input_min[column], self.input_max[column]
        if self.columns.levels[column]:
            return np.round(shares * (len(self.columns.levels[column]) - 1))
        if unit := self.log_unit[column]:
            low, high = np.arcsinh(low / unit), np.arcsinh(high / unit)
            return unit * np.sinh(low + shares * (high - low))
        if self.logged[column]:
            return np.exp(np.log(low) + shares * (np.log(high) - np.log(low)))
        return low + shares * (high - low)

    def unmapped(self, column: int, u: np.ndarray) -> np.ndarray:
        """An input's values, from those that a process keeps."""
        if self.columns.levels[column]:
            return u
        low, high = (np.atleast_1d(self.posterior.attrs[f"scale_{end}"])[column]
                     for end in ("min", "max"))
        scaled, unit = low + u * (high - low), self.log_unit[column]
        return unit * np.sinh(scaled) if unit else np.exp(scaled) if self.logged[column] else scaled

    def few_values(self, column: int) -> Optional[np.ndarray]:
        """The levels of a category, or the values of a number that is known to have few."""
        if self.columns.levels[column]:
            return np.arange(float(len(self.columns.levels[column])))
        if self.effects is None or self.is_constant:
            return None
        own = self.effects["curve_column"].values == column
        is_used = np.any(self.effects["curve_upper"].values[own] != 0)
        return self.effects["curve_x"].values[own] if is_used and own.sum() <= FEW_VALUES else None

    def is_discrete(self, column: int) -> bool:
        return self.few_values(column) is not None

    def point_at(self, share: float) -> np.ndarray:
        return np.array([self.along(d, np.array(share)) for d in range(len(self.inputs))])
