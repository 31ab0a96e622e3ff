"""The leave-one-out error from the leverages equals that of refitting without each row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import oracle
from bases import family, with_constant
from trial import Trial, seeds, sine_rows


def check(trial, exact=False):
    expected = [oracle.leave_one_out(trial.phi(model, exact=exact), trial.t, trial.c,
                                     trial.ratio(model), trial.prior["intercept"])
                for model in range(len(trial.models))]
    assert_allclose(trial["loo_mse"], expected, rtol=1e-6)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_weighted_rows(intercept, seed):
    x, t = sine_rows(30, noise=0.2, inputs=2, seed=seed)
    check(Trial(x, t, [family("polynomial", [0, 1, 4]), family("gaussian", [5, 20], width=2),
                       family("sigmoid", 8)],
                np.random.default_rng(seed).uniform(0.1, 5, 30), {"intercept": intercept}))


@pytest.mark.parametrize("seed", seeds(1))
def test_an_ill_conditioned_basis_with_little_noise(seed):
    check(Trial(*sine_rows(40, noise=1e-6, seed=seed),
                [family("polynomial", 15), family("sigmoid", 14, width=2)]))


@pytest.mark.parametrize("distance", [10, 1e3, 1e7])
def test_a_far_row_with_leverage_near_one(distance):
    random = np.random.default_rng(0)
    x = np.r_[random.random(14), distance]
    noise = max(0.01, 1e-7 * distance)  # any less, and rounding t alone moves the answer by 1e-6
    check(Trial(x, 2 * x + noise * random.normal(size=15), [family("legendre", [1, 2, 3])]),
          exact=True)


@pytest.mark.parametrize("noise", [1e-3, 1e-7])
def test_a_column_that_marks_a_single_row(noise):
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=(20, 2)), np.arange(20) == 4])
    check(Trial(x, x @ [1, -2, 3] + noise * random.normal(size=20), [family("linear", 3)]),
          exact=True)


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_models_that_interpolate(intercept):
    x = np.linspace(0, 1, 9)
    trial = Trial(x, np.sin(2 * np.pi * x) + x, [family("gaussian", [9, 12])],
                  prior={"intercept": intercept})
    assert "exact_fit" in trial["status"]
    check(trial, exact=True)


def test_a_fixed_noise_far_below_the_real_one():
    check(Trial(*sine_rows(8, noise=0.3), [family("legendre", [7, 10])], prior={"beta": 1e14}),
          exact=True)


def test_more_rows_than_one_block():
    """Here refitting is too slow, so the leverages come from a QR factorisation."""
    x, t = sine_rows(20_011, noise=0.1, inputs=2)
    trial = Trial(x, t, [family("legendre", [2, 6]), family("gaussian", 9)])
    for model in range(3):
        phi = with_constant(trial.phi(model))
        q = np.linalg.qr(np.vstack([phi, np.sqrt(trial.ratio(model)) * np.eye(phi.shape[1])[1:]]))
        q = q[0][:len(t)]
        errors = (t - q @ (q.T @ t)) / (1 - (q ** 2).sum(axis=1))
        assert_allclose(trial["loo_mse"][model], np.mean(errors ** 2), rtol=1e-9)
