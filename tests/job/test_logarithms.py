"""`log` on inputs with zeros or negative values, and test rows that have no logarithm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import (assert_identical, marlik, refused, run_job, write_config, write_csv,
                     write_hdf5)
from predictions import fit, predict
from reports import Drawn

RANDOM = np.random.default_rng(0)
SIZES = RANDOM.lognormal(0, 2, 60)
INPUTS = {"zeros": np.r_[0, 0, SIZES[2:]], "downward": -np.r_[0, SIZES[1:]], "negative": -SIZES,
          "signed": SIZES * RANDOM.choice([-0.1, 1], 60)}


def unit_of(x):
    if x.min() < 0 < x.max():
        return min(np.exp(np.log(side[side > 0]).mean()) for side in (x, -x))
    return abs(x[x != 0]).min()


def curve(x):
    v = np.arcsinh(x / unit_of(x))
    return v + np.sin(v) + np.cos(np.arange(len(x)) ** 2) / 10


@pytest.mark.parametrize("model", [{"family": "linear"}, {"family": "legendre", "degree": 4},
                                   {"family": "gp"}], ids=lambda model: model["family"])
@pytest.mark.parametrize("kind", INPUTS)
def test_log_is_asinh_where_there_is_no_logarithm(kind, model):
    x, c = INPUTS[kind], unit_of(INPUTS[kind])
    logged = fit({"x": x, "t": curve(x)}, [{**model, "log": "x"}], folds=0)
    mapped = fit({"x": np.arcsinh(x / c), "t": curve(x)}, [model], "mapped", folds=0)
    assert_allclose(logged.all_attrs[f"posterior/{logged.best}@scale_log_unit"], c, 1e-12)
    assert_allclose(logged["log_evidence"], mapped["log_evidence"], 1e-7)
    assert_allclose(logged["effects/curve_x"][[0, -1]], [x.min(), x.max()], 1e-12, 1e-12)
    new = np.array([-300, -0.5, 0, 0.01, 2, 1000])
    found, expected = (predict(logged.path, {"x": new}),
                       predict(mapped.path, {"x": np.arcsinh(new / c)}))
    for column in "mean", "sd":
        assert_allclose(found[column], expected[column], 1e-5)


def test_terms_and_the_report_show_the_map():
    x = np.r_[0, 0.003, SIZES[2:] + 0.01]
    results = fit({"x": x, "t": curve(x)}, [{"family": "polynomial", "degree": 2, "log": "x"}])
    assert "asinh(x/0.003)^2" in marlik("show", results.path, "--coefficients").stdout
    assert all("asinh(x/0.003)" in name for name in results[f"posterior/{results.best}/term"][1:])
    axes = Drawn(data="job.csv").axes("fit")[0]
    assert axes.get_xscale() == "symlog" and axes.get_xlim()[0] > -0.003


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.rate)
                                       for seed in range(1, 8))])
def test_doses_over_six_decades_with_a_control_of_zero(seed):
    def response(dose):
        return 100 / (1 + dose / 0.01)
    dose, between = np.repeat(np.r_[0, 10.0 ** np.arange(-4, 3)], 4), np.array([0.3, 3, 30])
    t = response(dose) + np.random.default_rng(seed).standard_normal(len(dose))
    found = predict(fit({"dose": dose, "t": t}, None).path, {"dose": between})
    assert_allclose(found["mean"], response(between), atol=4)


def power_law(count, seed):
    random = np.random.default_rng(seed)
    x = random.lognormal(0, 2, count)
    return {"x": x, "t": np.sqrt(x) * random.lognormal(0, 0.2, count)}


def job(test, **config):
    return {"data": {"file": write_csv(power_law(40, 0)), "target": "t", "test": test},
            "replicates": 4, **config}


@pytest.mark.parametrize("write", [write_csv, write_hdf5])
def test_test_rows_with_no_logarithm_are_only_counted(write):
    test = power_law(12, 1)
    test["t"][3], test["x"][[5, 8]] = 0, [0, -1]
    others = {name: np.delete(values, [3, 5, 8]) for name, values in test.items()}
    results = run_job(job(write(test, "test.data")), ranks=2)
    assert results.attrs["transform"] == "log" and "log_x" in results.best
    place = "line 5" if write is write_csv else "row 4"
    assert f"3 test rows unscored, the first on {place}, where 't' has no" in results.attrs["notes"]
    assert_identical(results, run_job(job(write(others, "others.data")), name="others"),
                     ignore=["@notes", "@input_hash", "@identity", "@rows_identity"])


def test_a_test_file_with_nothing_to_score_is_refused():
    config = job(write_csv({"x": [0, -1], "t": [1, 2]}, "test.csv"),
                 models=[{"family": "linear", "log": "x"}])
    assert "logarithm of 'x', which line 2" in refused("run", write_config(config))
