"""marlik.Regressor as scikit-learn uses it. bench/estimator_checks.py runs all of its checks."""

import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from harness import ROOT, execute
from package import in_process, marlik, mpi_settings  # noqa: F401

pytestmark = in_process
QUICK = dict(models=[{"family": "linear"}], replicates=0, effects=False)


def table(n=60):
    random = np.random.default_rng(1)
    X = random.random((n, 3))
    return X, X @ [1, 2, 0] + 0.01 * random.standard_normal(n)


@pytest.mark.parametrize("check", """
    no_attributes_set_in_init parameters_default_constructible get_params_invariance set_params
    estimators_unfitted estimators_empty_data_messages complex_data supervised_y_2d
    supervised_y_no_nan fit2d_1sample fit1d dont_overwrite_parameters estimators_pickle
    n_features_in sample_weights_shape""".split())
def test_a_quick_part_of_scikit_learns_checks(check):
    getattr(estimator_checks, f"check_{check}")("Regressor", marlik.Regressor(**QUICK))


def test_in_a_pipeline_it_scores_as_least_squares_does():
    X, y = table()
    found = cross_val_score(make_pipeline(StandardScaler(), marlik.Regressor(**QUICK)), X, y, cv=3)
    assert_allclose(found, cross_val_score(LinearRegression(), X, y, cv=3), atol=1e-5)


def test_any_keyword_of_run_is_a_parameter_that_can_be_searched():
    X, y = table()
    model = clone(marlik.Regressor(exclude=["x2"], **QUICK))
    search = GridSearchCV(model, {"transform": ["none", "log"]}, cv=2).fit(X, np.exp(y))
    assert search.best_params_ == {"transform": "log"} and "exclude=['x2']" in repr(model)
    with pytest.raises(marlik.BadInput, match="did you mean 'replicates'"):
        model.set_params(replicats=1).fit(X, y)


def test_a_process_outlives_its_files(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "temporary")
    X, y = table()
    frame = pd.DataFrame(X, columns=["y", "b", "c"]).assign(site=["p", "q"] * 30)
    keywords = dict(models=[{"family": "gp"}], replicates=0)
    model = pickle.loads(pickle.dumps(marlik.Regressor(**keywords).fit(frame, pd.Series(y))))
    mean, sd = model.predict(frame.iloc[:, ::-1], return_std=True)
    assert model.study_.effects["input"][0] == "b" and list(model.feature_names_in_) == list(frame)
    assert list(Path().rglob("*")) == [Path("temporary")] and ".h5" not in model.study_.summary
    with pytest.raises(marlik.BadInput, match="^the study has no model"):
        model.study_.predict(frame, "cubic")
    expected = marlik.run(frame.assign(t=y), "t", ranks=1, **keywords).predict(frame)
    assert_array_equal([mean, sd], expected[["mean", "sd"]].T)


def test_weights_and_inputs_that_the_job_leaves_out():
    X, y = table()
    X[:, 2], y[:10] = 5, 100
    weights = np.arange(60) >= 10
    found = marlik.Regressor(**QUICK).fit(X, y, sample_weight=weights).predict(X)
    assert_allclose(found, LinearRegression().fit(X, y, weights).predict(X), atol=1e-3)


def test_without_scikit_learn():
    execute([sys.executable, "-c", f"""
import sys, marlik
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
model = marlik.Regressor(**{QUICK}).fit([[x] for x in range(9)], [2 * x for x in range(9)])
assert abs(model.predict([[2.5]])[0] - 5) < 1e-6
"""], env={"PYTHONPATH": ROOT / "src" / "python"})
