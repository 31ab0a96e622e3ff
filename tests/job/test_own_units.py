"""The mean, the sd and the held-out error of a transformed target, in its own units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bases import family
from harness import marlik, run_job, write_csv
from predictions import predict

LINE = [family("linear", 1)]


def run(rows, models=LINE, folds=10, **data):
    return run_job({"data": {"file": write_csv(rows), "target": "t", **data}, "models": models,
                    "replicates": 0, "effects": False, "folds": folds})


def amounts(count, seed, shape):
    """Their mean is exp(1 + x), and their sd is that over the root of shape(x)."""
    random = np.random.default_rng(seed)
    x = random.random(count)
    return {"x": x, "t": np.exp(1 + x) * random.gamma(shape(x), 1 / shape(x))}


@pytest.mark.parametrize("transform", ["log", "sqrt"])
@pytest.mark.parametrize("shape", [0.3, 1, 10])
def test_gamma_noise_gets_its_mean_and_sd(transform, shape):
    x, ratios = np.linspace(0.1, 0.9, 5), []
    for seed in range(5):
        found = predict(run(amounts(400, seed, lambda x: np.full(len(x), shape)),
                            transform=transform).path, {"x": x})
        ratios.append([found["mean"], found["sd"] * np.sqrt(shape)] / np.exp(1 + x))
    assert_allclose(np.mean(ratios, axis=(0, 2)), 1, atol=0.15)


def test_the_factor_follows_a_spread_that_varies():
    def shape(x):
        return 0.6 * 30 ** x
    rows, x = amounts(5000, 0, shape), np.array([0.1, 0.5, 0.9])
    found = predict(run(rows, [family("legendre", 4)], transform="log").path, {"x": x})
    assert np.all(np.diff(found["mean"] / found["median"]) < -0.05)
    assert_allclose(found["mean"], np.exp(1 + x), rtol=0.1)
    assert_allclose(found["sd"], np.exp(1 + x) / np.sqrt(shape(x)), rtol=0.3)


def test_the_factor_does_not_grow_outside_the_data():
    rows = amounts(400, 0, lambda x: np.full(len(x), 2))
    found = predict(run(rows, [family("polynomial", 3)], transform="log").path, {"x": [0.5, 6]})
    factors = found["mean"] / found["median"]
    assert found["upper"][1] > 1e3 * found["median"][1]
    assert factors[1] == pytest.approx(factors[0], rel=0.05)


def left_out(results, x, y):
    """What a ridge line predicts for each row from the others."""
    phi = np.column_stack([np.ones(len(x)), (x - x.mean()) / x.std()])
    ridge = np.diag([0, results["alpha"][0] / results["beta"][0]])
    hat = phi @ np.linalg.solve(phi.T @ phi + ridge, phi.T)
    return y - (y - hat @ y) / (1 - np.diag(hat))


def rms(values):
    return np.sqrt(np.mean(values ** 2))


def test_an_even_spread_gives_duans_estimate_which_an_update_keeps():
    rows = amounts(1000, 0, lambda x: np.full(len(x), 0.5))
    x, t = rows.values()
    results = run(rows, folds=0, transform="log")
    medians = np.exp(left_out(results, x, np.log(t)))
    found = predict(results.path, {"x": [0.5]})
    assert_allclose(found["mean"] / found["median"], np.mean(t / medians), rtol=0.03)
    assert_allclose(results.attrs["held_out_rmse"], rms(t - medians * np.mean(t / medians)), 0.005)
    assert_allclose(results.attrs["baseline_rmse"], t.std(), rtol=0.005)
    more = write_csv({"x": x[:5] / 2, "t": t[:5]}, "more.csv")
    marlik("update", results.path, more, "-o", "b.h5")
    assert_allclose(predict("b.h5", {"x": [0.5]})["mean"], found["mean"], rtol=0.03)


@pytest.mark.parametrize("origin, low", [(0, None), (0, 0), (1e6, 1e6)])
def test_the_held_out_errors_are_those_of_the_bounded_mean(origin, low):
    random = np.random.default_rng(0)
    x = random.random(60)
    y = np.maximum(random.normal(4 * x - 2, 0.2), 0)
    results = run({"x": x, "t": origin + y}, folds=0, bounds=[low, None])
    means = left_out(results, x, y)
    assert means.min() < 0
    assert_allclose(results.attrs["held_out_rmse"],
                    rms(y - (means if low is None else means.clip(0))), rtol=1e-6)
    assert_allclose(results.attrs["baseline_rmse"], rms(y - (y.sum() - y) / 59), rtol=1e-6)
