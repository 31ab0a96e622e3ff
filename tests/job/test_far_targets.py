"""Targets far from 0, constant targets, and loss terms that chance could make negative."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bases import family
from harness import run_job, write_hdf5
from trial import Trial, sine_rows, tolerance

MODELS = [family("polynomial", [0, 3, 7]), family("gaussian", [3, 9])]


@pytest.mark.parametrize("rows, ranks, group_size", [(100_000, None, 1), (300, 2, 2)])
def test_an_offset_changes_only_the_intercept(rows, ranks, group_size):
    x, t = sine_rows(rows, noise=0.5)
    far = 1e9 + 0.002 * t
    near, shifted = (Trial(x, target, MODELS, replicates=3, ranks=ranks,
                           resources={"group_size": group_size},
                           estimators=[{"method": "least_squares"}], output={"keep_models": "all"})
                     for target in (far - 1e9, far))
    assert shifted.results.best == near.results.best != "polynomial_0"
    for one, other in zip(near["log_evidence"], shifted["log_evidence"]):
        assert abs(one - other) <= tolerance(one)
    for name in "expected_loss", "loo_mse", "estimators/expected_loss":
        assert_allclose(shifted[name], near[name], rtol=1e-9)
    assert_allclose(shifted.weights(2) - np.eye(8)[0] * 1e9, near.weights(2), rtol=0, atol=2e-7)


def test_generated_curves_keep_their_offset():
    results = run_job({"data": {"generate": {"function": "polynomial", "coefficients": [1e6, 1],
                                             "rows": 50, "noise": 0.01}},
                       "models": [family("polynomial", 1)], "replicates": 20})
    assert_allclose(results["ensemble/mean"][0], 1e6 + np.linspace(0, 1, 1000), rtol=0, atol=0.01)
    assert results["expected_loss"][0] < 2e-4


def test_lms_starts_from_zero_in_the_units_of_the_target():
    x, t = sine_rows(20, noise=0.1)
    trial = Trial(x, 1e6 + t, [family("polynomial", 0)],
                  estimators=[{"method": "lms", "rate": 0.01, "passes": 1}])
    w0 = 0.0
    for target in trial.t:
        w0 += 0.01 * (target - w0)
    assert_allclose(trial["estimators/train_mse"], np.mean((trial.t - w0) ** 2), rtol=1e-9)


@pytest.mark.parametrize("value", [0, 3.7, -1e12])
@pytest.mark.parametrize("rows", [12, 60])
def test_the_constant_wins_every_replicate_of_a_constant_target(value, rows):
    x, _ = sine_rows(rows, noise=0)
    trial = Trial(x, np.full(rows, value), MODELS, replicates=40)
    assert trial["selection_frequency"][0] == 1 and set(trial["status"]) == {"no_signal"}
    assert trial.weights(0)[0] == value


def test_bias2_plus_noise_is_never_negative():
    clamped = 0
    for seed in range(4):
        random = np.random.default_rng(seed)
        x = random.standard_cauchy(40)
        data = {"x": x, "t": np.tanh(x) + 0.1 * random.standard_normal(40),
                "c": 10 ** random.uniform(-2, 2, 40)}
        results = run_job({"data": {"file": write_hdf5(data), "target": "t", "weights": "c"},
                           "models": [family("legendre", list(range(2, 12)))], "replicates": 6})
        assert results["bias2_plus_noise"].min() >= 0 and results["variance"].min() >= 0
        assert_allclose(results["bias2_plus_noise"] + results["variance"],
                        results["expected_loss"], rtol=1e-12)
        clamped += np.sum(results["bias2_plus_noise"] == 0)
    assert clamped > 0
