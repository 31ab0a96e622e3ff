"""Changes to the data or the grid that must not change the answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bases import family
from trial import Trial, seeds, sine_rows

MODELS = [family("polynomial", range(6)), family("legendre", [3, 7]), family("gaussian", [4, 9]),
          family("sigmoid", 6), family("linear", 2)]
ROWS = 90


@pytest.fixture(params=seeds(1))
def plain(request):
    return Trial(*sine_rows(ROWS, 0.2, inputs=2, seed=request.param), MODELS, replicates=10)


def assert_same(changed, plain, unit=1, nats=1e-8, replicates=True):
    """`unit` is what the target was multiplied by."""
    assert changed.results.best == plain.results.best
    assert_allclose(changed["log_evidence"], plain["log_evidence"] - (ROWS - 1) * np.log(abs(unit)),
                    rtol=1e-12, atol=nats)
    powers = {"gamma": 0, "alpha": -2, "train_mse": 2, "loo_mse": 2}
    if replicates:
        powers |= {"selection_frequency": 0, "variance": 2, "expected_loss": 2,
                   "expected_loss_se": 2}
    for name, power in powers.items():
        assert_allclose(changed[name], plain[name] * unit ** power, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("unit", [1e6, 1e-6, -1, 1e60, 1e-60])
def test_units_of_the_target(plain, unit):
    assert_same(Trial(plain.x, plain.t * unit, MODELS, replicates=10), plain, unit)


def test_origin_of_the_target(plain):
    shifted = Trial(plain.x, plain.t + 1e6, MODELS, replicates=10)
    assert_same(shifted, plain, nats=1e-6)
    assert_allclose(shifted.weights(9) - plain.weights(9), np.r_[1e6, np.zeros(18)], atol=1e-5)


def test_units_and_origin_of_the_inputs(plain):
    assert_same(Trial(plain.x * [1e6, -1e-6] + [1e9, 0], plain.t, MODELS, replicates=10), plain)


def test_order_of_rows_and_inputs(plain):
    order = np.random.default_rng(0).permutation(ROWS)
    assert_same(Trial(plain.x[order, ::-1], plain.t[order], MODELS), plain, replicates=False)


@pytest.mark.parametrize("weight", [20, 1e-12])
def test_uniform_row_weights_change_only_the_unit_of_beta(plain, weight):
    weighted = Trial(plain.x, plain.t, MODELS, np.full(ROWS, weight), replicates=10)
    assert_same(weighted, plain)
    assert_allclose(weighted["beta"], plain["beta"] / weight, rtol=1e-6)
    for name in "posterior/gaussian_9/weights", "posterior/gaussian_9/covariance":
        assert_allclose(weighted[name], plain[name], rtol=0, atol=1e-6 * abs(plain[name]).max())


def test_rows_of_weight_zero_are_absent(plain):
    places = [0, 17, 17, ROWS]
    padded = Trial(np.insert(plain.x, places, 50, axis=0), np.insert(plain.t, places, 1e9), MODELS,
                   np.insert(plain.c, places, 0), replicates=10)
    assert_same(padded, plain)


@pytest.mark.parametrize("rows", [ROWS, 20])
def test_a_nested_model_equals_the_same_model_alone(rows):
    x, t = sine_rows(rows, 0.05, inputs=2)
    nested = Trial(x, t, [family("polynomial", range(10))], replicates=10)
    for degree in 0, 2, 7:
        alone = Trial(x, t, [family("polynomial", degree)], replicates=10)
        for name in "log_evidence", "replicate_log_evidence":
            assert_allclose(alone[name][0], nested[name][degree], rtol=0, atol=1e-8, err_msg=name)
        for name in "gamma", "loo_mse", "variance", "expected_loss":
            assert_allclose(alone[name][0], nested[name][degree], rtol=1e-5, err_msg=name)
