"""Targets with a least or a greatest value, and targets with only two."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, special

from bases import family
from harness import Results, assert_identical, marlik, refused, run_job, write_csv
from predictions import fit, predict
from test_results_file import assert_valid_netcdf

CUBIC = [family("legendre", [1, 3])]
GRID = np.linspace(-0.3, 1.3, 33)
QUICK = "--set", "replicates=0", "--set", "effects=false"
KINDS = {
    "counts": (lambda random, x: random.poisson(np.exp(5 * x - 2)), 0, None),
    "proportions": (lambda random, x: random.binomial(20, special.expit(8 * x - 4)) / 20, 0, 1),
    "clipped": (lambda random, x: np.clip(random.normal(160 * x - 30, 10), 0, 100), 0, 100),
    "detection_limit": (lambda random, x: np.maximum(random.normal(3 * x, 0.3), 0.7), 0.7, None),
    "saturated": (lambda random, x: np.minimum(random.normal(3 * x - 9, 0.3), -7), None, -7)}


def rows_of(kind, count=200, seed=0):
    random = np.random.default_rng(seed)
    x = random.random(count)
    return {"x": x, "t": KINDS[kind][0](random, x)}


def run_default(rows, *arguments, **options):
    return run_job(write_csv(rows), "--target", "t", *QUICK, *arguments, **options)


def run_listed(rows, bounds="auto", name="job", **config):
    data = {"file": write_csv(rows, f"{name}.csv"), "target": "t", "bounds": bounds}
    return fit(rows, CUBIC, name=name, data=data, **config)


def bounds_of(results):
    return [results.attrs.get(f"{end}_bound") for end in ("lower", "upper")]


@pytest.mark.rate
@pytest.mark.parametrize("kind", KINDS)
def test_the_default_job_stays_inside(kind):
    _, low, high = KINDS[kind]
    results = run_default(rows_of(kind))
    assert bounds_of(results) == [low, high] and "data.bounds=none" in results.process.stdout
    assert f"bounds: {json.dumps([low, high])}" in marlik("show", results.path, "--config").stdout
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    found = predict(results.path, {"x": GRID}, "--draws", 5)
    for name in "mean", "median", "lower", "upper", *(f"draw_{k}" for k in range(1, 6)):
        assert np.all((low <= found[name]) & (found[name] <= high)), name
    assert np.all((found["sd_model"] <= found["sd"]) & (found["sd"] <= (high - low) / 2))
    fresh = predict(results.path, rows_of(kind, 2000, 1))
    assert np.mean((fresh["lower"] <= fresh["t"]) & (fresh["t"] <= fresh["upper"])) >= 0.91
    assert np.mean((fresh["mean"] - fresh["t"]) ** 2) == pytest.approx(np.mean(fresh["sd"] ** 2),
                                                                       rel=0.5)


def test_bounds_change_the_predictions_alone_and_listed_models_have_none_unless_asked():
    rows = rows_of("clipped")
    free, held = fit(rows, CUBIC, name="free"), run_listed(rows)
    assert (bounds_of(free), bounds_of(held)) == ([None, None], [0, 100])
    assert_array_equal(free["log_evidence"], held["log_evidence"])
    assert_valid_netcdf(held.path)
    before, after = (predict(each.path, {"x": GRID}, "--draws", 1) for each in (free, held))
    inside = (0 < before["mean"]) & (before["mean"] < 100)
    assert 0 < inside.mean() < 1
    for name in "mean", "median", "lower", "upper", "draw_1":
        assert_array_equal(after[name], before[name].clip(0, 100))
    assert_array_equal(after["sd"][inside], before["sd"][inside])
    assert np.all(after["sd"][~inside] < before["sd"][~inside])


@pytest.mark.parametrize("at", [0.2, 0.5, 0.85])
def test_the_density_and_the_masses_on_the_bounds_add_up_to_1(at):
    results, t = run_listed(rows_of("clipped")), np.linspace(1e-9, 100 - 1e-9, 2001)
    found = predict(results.path, {"x": np.full(2005, at), "t": np.r_[-1, 101, 0, 100, t]})
    below, above, at_low, at_high, *density = np.exp(found["log_density"])
    assert below == above == 0
    assert at_low + at_high + integrate.simpson(density, x=t) == pytest.approx(1, abs=1e-6)


@pytest.mark.rate
def test_the_mean_of_a_target_that_is_mostly_zero_is_not_inflated():
    random = np.random.default_rng(0)
    t = (random.random(300) < 0.1) * random.gamma(2, 500, 300)
    rows = {"x": random.random(300), "t": t}
    for transform in "none", "sqrt":
        results = run_default(rows, "--transform", transform)
        assert bounds_of(results) == [0, None]
        assert predict(results.path, rows)["mean"].mean() == pytest.approx(t.mean(), rel=0.15)


def test_the_resolved_config_and_an_update_keep_them():
    first = run_default(rows_of("counts"))
    Path("again.yaml").write_text(marlik("show", first.path, "--config").stdout)
    again = run_job("again.yaml", name="again", ranks=2)
    assert_array_equal(*(predict(each.path, {"x": GRID})["lower"] for each in (first, again)))
    more = rows_of("counts", 50, 1)
    marlik("update", first.path, write_csv(more, "more.csv"), "-o", "new.h5")
    assert bounds_of(Results("new.h5")) == [0, None]
    assert predict("new.h5", {"x": GRID})["lower"].min() == 0
    more["t"][3] = -1
    assert "line 5: t" in refused("update", first.path, write_csv(more, "more.csv"), "-o", "no.h5")


@pytest.mark.parametrize("bounds, words", [
    ("[1, null]", "'t' is 0, but data.bounds starts at 1"),
    ("[null, 2]", "but data.bounds ends at 2"),
    ("[5, 5]", "from a smaller number to a larger one"),
    ("[0, high]", "a number"), ("0", "auto, none, or two ends"), ("[0]", "two ends")])
def test_bad_bounds_are_refused(bounds, words):
    assert words in refused("run", write_csv(rows_of("counts")), "--target", "t", "--set",
                            f"data.bounds={bounds}")


def test_bounds_may_be_given_or_turned_off():
    rows = rows_of("counts")
    assert bounds_of(run_listed(rows, [-0.5, 1000])) == [-0.5, 1000]
    assert bounds_of(run_listed(rows, [None, None])) == [None, None]
    assert bounds_of(run_default(rows, "--set", "data.bounds=none")) == [None, None]


# ---- Two values ----

LOGITS = {"line": lambda a, b: 5 * a - 2.5, "curved": lambda a, b: 2 * np.sin(6 * a) + 2 * b - 1,
          "rare": lambda a, b: 4 * a + b - 5, "steep": lambda a, b: 12 * (a - b),
          "none": lambda a, b: np.full(len(a), -2.0)}


def events(kind, count, seed):
    random = np.random.default_rng(seed)
    a, b = random.random((2, count))
    return {"a": a, "b": b, "t": random.random(count) < special.expit(LOGITS[kind](a, b))}


def log_loss(p, t):
    return -np.mean(np.log(np.where(t, p, 1 - p)))


def true_form_probabilities(train, test):
    """A logistic regression that is given the true terms, which a binomial GAM must find."""
    def terms(rows):
        return np.column_stack([np.ones(len(rows["a"])), rows["a"], rows["b"],
                                np.sin(6 * rows["a"])])
    weights = optimize.minimize(
        lambda w: np.logaddexp(0, (1 - 2 * train["t"]) * (terms(train) @ w)).sum(), np.zeros(4)).x
    return special.expit(terms(test) @ weights)


@pytest.mark.rate
@pytest.mark.parametrize("kind", LOGITS)
def test_the_log_loss_is_near_that_of_a_binomial_model(kind):
    """Where the classes are nearly separate, the default grid prefers a process to the plane, and
    misses this bound. docs/noise.md says so, and advises the model that is listed here."""
    listed = ["--set", "models=[{family: linear}]", "--set", "data.bounds=auto"] * (kind == "steep")
    test, losses = events(kind, 4000, 99), []
    for seed in range(5):
        train = events(kind, 300, seed)
        found = predict(run_default(train, *listed).path, test)
        losses.append([log_loss(p, test["t"])
                       for p in (found["mean"], true_form_probabilities(train, test))])
    ours, theirs = np.mean(losses, axis=0)
    assert ours <= 1.05 * theirs


def test_every_column_follows_from_the_probability():
    rows = events("steep", 200, 0)
    coded = run_listed(rows, name="coded", calibrate=True)
    named = run_listed({**rows, "t": 3 + 4 * rows["t"]}, calibrate=True)
    assert "probability of 1" in coded.process.stdout and "3 + 4 p" in named.process.stdout
    assert "wrong value" not in coded.process.stdout
    new = {"a": GRID, "b": np.full(33, 0.5), "t": np.resize([3, 7, 5], 33)}
    p, found = predict(coded.path, new)["mean"], predict(named.path, new, "--draws", 1)
    assert p.min() < 0.025 and p.max() > 0.975
    assert_allclose(found["mean"], 3 + 4 * p, rtol=1e-6)
    assert_allclose(found["sd"], 4 * np.sqrt(p * (1 - p)), rtol=1e-5)
    for name, level in ("lower", 0.025), ("median", 0.5), ("upper", 0.975):
        assert_array_equal(found[name], np.where(1 - p >= level, 3, 7))
    assert_allclose(np.exp(found["log_density"]),
                    np.select([new["t"] == 3, new["t"] == 7], [1 - p, p]), rtol=1e-5)
    assert np.all((3 <= found["draw_1"]) & (found["draw_1"] <= 7))
    assert "neither of the two" in refused("update", named.path, "new.csv", "-o", "no.h5")
    assert_identical(named, run_job("job.yaml", name="two", ranks=2))


def test_the_odds_are_a_penalised_logistic_regression_on_held_out_means():
    rows = events("rare", 150, 0)
    t, rate = rows["t"], rows["t"].mean()
    data = {"file": write_csv(rows), "target": "t", "bounds": [0, 1]}
    results = fit(rows, [family("linear", 2)], data=data, calibrate=True, folds=0)
    x = np.column_stack([rows["a"], rows["b"]])
    phi = np.column_stack([np.ones(150), (x - x.mean(axis=0)) / x.std(axis=0)])
    ridge = np.diag([0, 1, 1]) * results["alpha"][0] / results["beta"][0]
    hat = phi @ np.linalg.solve(phi.T @ phi + ridge, phi.T)
    lifts = t - (t - hat @ t) / (1 - np.diag(hat)) - (t.sum() - t) / 149

    def chance(line, y):
        return special.expit(line[0] + line[1] * (np.arcsinh(4 * y / rate)
                                                  - np.arcsinh(4 * (1 - y) / rate)))

    def loss(line):
        return 150 * log_loss(chance(line, rate + lifts), t) + (line[1] / 2.5) ** 2 / 2
    line = optimize.minimize(loss, [0, 0], tol=1e-10).x
    assert_allclose(predict(results.path, rows)["mean"], chance(line, hat @ t), rtol=1e-4)


def test_a_constant_gives_the_base_rate():
    rows = events("none", 100, 0)
    data = {"file": write_csv(rows), "target": "t", "bounds": "auto"}
    results = fit(rows, [family("polynomial", 0)], data=data, calibrate=True)
    assert_allclose(predict(results.path, rows)["mean"], rows["t"].mean(), rtol=1e-6)
