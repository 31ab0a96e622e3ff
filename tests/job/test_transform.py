"""A target that is modelled on another scale."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from bases import family
from harness import Results, marlik, refused, run_job, write_config, write_csv, write_hdf5
from predictions import predict

GRID = [family("legendre", [1, 2, 3])]
SCALES = {"log": (np.log, np.exp, lambda t: 1 / t),
          "sqrt": (np.sqrt, lambda y: np.maximum(y, 0) ** 2, lambda t: 0.5 / np.sqrt(t))}


def growth(count=40, seed=1):
    random = np.random.default_rng(seed)
    x = random.random(count)
    return {"x": x, "t": np.exp(3 * x + 0.1 * x ** 2 + 0.2 * random.standard_normal(count))}


def config_of(rows, name="job", models=GRID, **data):
    return {"data": {"file": write_csv(rows, f"{name}.csv"), "target": "t", **data},
            "replicates": 0, "calibrate": False, **({"models": models} if models else {})}


def run(rows, name="job", models=GRID, **data):
    return run_job(config_of(rows, name, models, **data), name=name)


@pytest.mark.parametrize("name", SCALES)
def test_it_is_the_fit_to_the_transformed_column_mapped_back(name):
    (g, back, slope), rows = SCALES[name], growth()
    found = run_job({**config_of(rows, transform=name), "output": {"keep_data": True}})
    plain = run({**rows, "t": g(rows["t"])}, "plain")
    shift = 39 * np.log(slope(rows["t"])).mean()
    assert_allclose(found["log_evidence"], plain["log_evidence"] + shift, atol=1e-9)
    assert_allclose(found.attrs["constant_log_evidence"],
                    plain.attrs["constant_log_evidence"] + shift)
    assert_allclose(found["loo_mse"], plain["loo_mse"])
    assert_allclose(found["data/t"], rows["t"], rtol=1e-15)
    assert found.attrs["transform"] == name and "t is modelled as" in found.process.stdout

    x = {"x": np.array([-0.6, -0.1, 0.5, 1])}
    own, modelled = (predict(each.path, x, "--draws=1") for each in (found, plain))
    for column in "lower", "upper", "median", "draw_1":
        assert_allclose(own[column], back(modelled[column]), rtol=1e-6)
    z = np.linspace(-12, 12, 48001)
    values = back(modelled["mean"][:, None] + modelled["sd"][:, None] * z)
    mean = integrate.simpson(values * stats.norm.pdf(z), x=z)
    variance = integrate.simpson((values - mean[:, None]) ** 2 * stats.norm.pdf(z), x=z)
    assert_allclose([own["mean"], own["sd"] ** 2], [mean, variance], rtol=1e-5)

    more = growth(10, 2)
    marlik("update", found.path, write_csv(more, "more.csv"), "-o", "a.h5")
    marlik("update", plain.path, write_csv({**more, "t": g(more["t"])}, "more.csv"), "-o", "b.h5")
    assert_allclose(Results("a.h5")["log_evidence"],
                    Results("b.h5")["log_evidence"] + shift + np.log(slope(more["t"])).sum())


@pytest.mark.parametrize("name, at", [("log", 1.2), ("sqrt", 1.2), ("sqrt", -0.2)])
def test_the_density_of_a_mixture_integrates_to_its_quantiles(name, at):
    results = run(growth(), transform=name)
    assert np.sort(results["probability"])[-2] > 0.01
    ln_t = np.linspace(-45, 10, 22001)
    found = predict(results.path, {"x": np.full(22002, at), "t": np.r_[0, np.exp(ln_t)]})
    at_zero, density = np.exp(found["log_density"][0]), np.exp(found["log_density"][1:] + ln_t)
    below = at_zero + integrate.cumulative_trapezoid(density, ln_t, initial=0)
    assert below[-1] == pytest.approx(1, abs=1e-6)
    for column, level in ("lower", 0.025), ("median", 0.5), ("upper", 0.975):
        assert np.interp(found[column][0], np.exp(ln_t), below) == pytest.approx(
            max(level, at_zero), abs=1e-4)


def test_a_target_that_it_cannot_take_is_refused_with_its_line():
    good, bad = growth(), growth()
    bad["t"][5] = 0
    path = write_csv(bad, "bad.csv")
    config = write_config(config_of(bad, "bad", transform="log"))
    assert "bad.csv: line 7: 't' is 0" in refused("run", config)
    assert "line 7: t must be positive" in refused("update", run(good, transform="log").path, path,
                                                   "-o", "new.h5")
    assert np.isfinite(run(bad, transform="sqrt")["log_evidence"]).all()


@pytest.mark.parametrize("name", SCALES)
def test_a_stated_error_is_carried_through_the_transform(name):
    """Every command must agree with a job on g(t) whose errors are sigma g'(t)."""
    g, back, slope = SCALES[name]

    def both(count, seed):
        rows = growth(count, seed)
        rows["u"] = rows["t"] * np.linspace(0.1, 0.3, count)
        return rows, {"x": rows["x"], "t": g(rows["t"]), "u": rows["u"] * slope(rows["t"])}
    (rows, mapped), (more, more_mapped) = both(40, 1), both(9, 2)
    for columns in ["x", "t", "u"], ["x", "t"]:
        found, plain = (
            run_job({**config_of(own, job, sigma="u", transform=transform, test=write_csv(
                {key: test[key] for key in columns}, "test.csv")), "replicates": 3}, name=job)
            for own, test, job, transform in [(rows, more, "job", name),
                                              (mapped, more_mapped, "plain", "none")])
        for variable in "beta", "loo_mse", "expected_loss":
            assert_allclose(found[variable], plain[variable], rtol=1e-7)
    assert_allclose(predict("job.h5", more, "--weights")["weight"], more_mapped["u"] ** -2)

    assert "already in" in refused("update", "job.h5", "job.csv", "-o", "again.h5")
    for job, added in ("job", more), ("plain", more_mapped):
        marlik("update", f"{job}.h5", write_csv(added, "more.csv"), "-o", f"{job}_2.h5")
    new = {"x": np.array([0.1, 0.9]), "u": np.array([0.3, 2])}
    found = predict("job_2.h5", new, "--model", "best")
    plain = predict("plain_2.h5", {**new, "u": new["u"] * slope(found["median"])},
                    "--model", "best")
    for column in "lower", "median", "upper":
        assert_allclose(found[column], back(plain[column]), rtol=1e-7)


def test_the_default_grid_takes_stated_errors_with_a_named_transform():
    rows = growth()
    rows["u"] = 0.2 * rows["t"]
    found = run(rows, models=None, sigma="u", transform="log")
    assert found["beta"][found.attrs["best_model"]] == pytest.approx(1, abs=0.3)
    assert "carried over to ln(t); a noise sd is for the median error there, 0.2" in (
        found.process.stdout)
    rows["t"][0] = 0
    zero = run(rows, sigma="u", transform="sqrt")
    assert_allclose(predict(zero.path, rows, "--weights")["weight"][0], 1 / rows["u"][0])


def test_a_power_law_over_many_decades():
    random = np.random.default_rng(1)
    body = np.exp(1.3 + 3.1 * random.standard_normal(62))
    rows = {"x": body, "t": 8.5 * body ** 0.75 * np.exp(0.7 * random.standard_normal(62))}
    results = run(rows, models=None)
    assert results.attrs["transform"] == "log" and "set_aside" not in results.attrs
    mouse = predict(results.path, {"x": [0.023]})
    assert 0.05 < mouse["lower"] < 0.2 and 0.3 < mouse["median"] < 0.8 and 1 < mouse["upper"] < 4
    assert run(rows, "listed").attrs["transform"] == "none"
    marlik("run", "job.csv", "--target", "t", "--transform", "none", "--set", "replicates=0")
    assert Results("results.h5").attrs["transform"] == "none"


def test_long_data_that_is_read_in_slabs():
    rows = growth(4_300_000)
    rows["t"][[77, 4_000_000]] = -998
    data = {"target": "t", "transform": "auto", "outliers": "auto"}
    results = run_job({"data": {"file": write_hdf5(rows), **data}, "replicates": 0,
                       "models": [family("legendre", 2)]}, ranks=2)
    assert list(results.attrs["set_aside"]) == [78, 4_000_001]
    assert results.attrs["transform"] == "log"
    assert results["loo_mse"][0] == pytest.approx(0.04, rel=0.005)
