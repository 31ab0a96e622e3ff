"""`marlik.Regressor`: the job as an estimator, by scikit-learn's conventions."""

from inspect import signature
from typing import Any, Optional, Sequence

import numpy as np
import pandas as pd

from .columns import as_numbers, name_of
from .errors import BadInput
from .job import run
from .program import scratch_folder
from .study import Study

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.exceptions import NotFittedError
    from sklearn.utils import check_array, column_or_1d
    BASES: tuple[type, ...] = (RegressorMixin, BaseEstimator)
    # A keyword that scikit-learn 1.6 renamed.
    FINITE = min(name for name in signature(check_array).parameters if name.endswith("_all_finite"))
except ImportError:  # `fit` and `predict` need none of it
    BASES, NotFittedError = (), BadInput


def as_frame(X: Any, least_rows: int) -> pd.DataFrame:
    """A DataFrame keeps its types. Anything else is numbers, in the columns x0, x1, ..."""
    if isinstance(X, pd.DataFrame):
        return X
    if BASES:  # its messages are those that scikit-learn's users know
        X = check_array(X, dtype=float, ensure_min_samples=least_rows, **{FINITE: "allow-nan"})
    if np.ndim(X) != 2:
        raise BadInput("X must be a DataFrame, or an array with a row for each sample")
    return pd.DataFrame(X, dtype=float).add_prefix("x")


def as_vector(argument: str, given: Any, n_rows: int) -> np.ndarray:
    cells = given if isinstance(given, pd.Series) else np.asarray(given)
    if cells.shape != (n_rows,):
        raise BadInput(f"{argument} must have one value for each of the {n_rows} rows of X, but "
                       f"has the shape {cells.shape}")
    values = as_numbers(argument, cells)
    if not np.isfinite(values).all():
        raise BadInput(f"{argument} contains NaN or infinity")
    return values


def unused_name(wanted: str, frame: pd.DataFrame) -> str:
    taken = {name_of(label).lower() for label in frame.columns}
    while wanted.lower() in taken:
        wanted += "_"
    return wanted


def has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(isinstance(label, str) for label in X.columns)


class Regressor(*BASES):  # type: ignore[misc]
    """Ranks models by their evidence, and predicts with their average.

    The parameters are the keywords of `marlik.run`, and None is the job's default. After `fit`,
    `study_` is the `Study`. It is held in memory, so no file is left behind.
    """

    def __init__(self, *, models: Optional[Sequence[Any]] = None, replicates: Optional[int] = None,
                 check: Optional[bool] = None, calibrate: Optional[bool] = None,
                 effects: Optional[bool] = None, seed: Optional[int] = None,
                 ranks: Optional[int] = 1, quiet: bool = True, **keywords: Any) -> None:
        self.set_params(models=models, replicates=replicates, check=check, calibrate=calibrate,
                        effects=effects, seed=seed, ranks=ranks, quiet=quiet, **keywords)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: value for name, value in sorted(vars(self).items())
                if not name.startswith("_") and not name.endswith("_")}

    def set_params(self, **keywords: Any) -> "Regressor":
        self.__dict__.update(keywords)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Regressor":
        """A weight multiplies its row's precision. Rows with a missing input are left out."""
        if y is None:
            raise BadInput("Regressor requires y to be passed, but the target y is None")
        if own := {"target", "output", "overwrite", "weights"} & set(self.get_params()):
            raise BadInput(f"Regressor takes no {own.pop()}=, since fit sets it")
        frame = as_frame(X, least_rows=2)
        target = unused_name(name_of(getattr(y, "name", None) or "y"), frame)
        if BASES and not isinstance(y, pd.Series):
            y = column_or_1d(y, warn=True)
        rows = frame.assign(**{target: as_vector("y", y, len(frame))})
        weights = None if sample_weight is None else unused_name("sample_weight", rows)
        if weights:
            rows[weights] = as_vector("sample_weight", sample_weight, len(frame))
            if not rows[weights].any():
                raise BadInput("every sample_weight is zero")
        with scratch_folder() as scratch:
            study = run(rows, target, weights=weights, output=scratch / "results.h5",
                        **self.get_params())
            assert isinstance(study, Study)
            study._hold_folder()
        self.study_, self._columns, self.n_features_in_ = study, frame.columns, frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if has_names(X):
            self.feature_names_in_ = np.array(X.columns, object)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean, and if asked the sd of a new target. Both are NaN where an input is missing.

        Columns are matched by name if they have names here and had in `fit`, and else by position.
        """
        if not hasattr(self, "study_"):
            raise NotFittedError("this Regressor is not fitted yet; call fit first")
        frame = as_frame(X, least_rows=0)
        if not (has_names(X) and hasattr(self, "feature_names_in_")):
            if frame.shape[1] != self.n_features_in_:
                raise BadInput(f"X has {frame.shape[1]} features, but Regressor is expecting "
                               f"{self.n_features_in_} features as input")
            frame = frame.set_axis(self._columns, axis=1)
        answer = self.study_.predict(frame)
        mean, sd = answer["mean"].to_numpy(copy=True), answer["sd"].to_numpy(copy=True)
        return (mean, sd) if return_std else mean

    def _more_tags(self) -> dict[str, bool]:  # before scikit-learn 1.6
        return {"allow_nan": True}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
