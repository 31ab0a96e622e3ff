"""The accuracy promise, against 120 digits: for the fit to all rows and for each replicate."""

import numpy as np
import pytest

from bases import family
from trial import Trial, seeds, sine_rows

ILL_CONDITIONED = [family("polynomial", [9, 15]), family("gaussian", 12, width=3),
                   family("sigmoid", 12, width=2)]


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("noise, nats, intercept", [
    (0.1, 1e-6, "flat"), (1e-4, 1e-6, "flat"), (1e-7, 1e-4, "flat"),
    (1e-4, 1e-6, "shared"), (1e-7, 1e-4, "none")])
def test_ill_conditioned_bases(noise, nats, intercept, seed):
    trial = Trial(*sine_rows(120, noise, seed=seed), ILL_CONDITIONED, replicates=2,
                  prior={"intercept": intercept}, seed=seed)
    trial.check_evidence(exact=True, nats=nats)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("low, high, intercept", [
    (0, 1000, "flat"), (0, 1000, "shared"), (0, 1e-3, "flat"), (-30, 30, "none")])
def test_badly_scaled_powers(low, high, intercept, seed):
    x, t = sine_rows(120, noise=0.1, seed=seed)
    Trial(low + (high - low) * x, t, [family("polynomial", [3, 6, 9], raw=True)], replicates=2,
          prior={"intercept": intercept}, seed=seed).check_evidence(exact=True)


@pytest.mark.parametrize("seed", seeds(2))
def test_columns_in_very_different_units(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(60, 8))
    t = x.sum(axis=1) + 1e-3 * random.normal(size=60)
    Trial(x * 10.0 ** random.integers(-8, 9, 8), t, [family("linear", [2, 5, 8], raw=True)],
          replicates=3, seed=seed).check_evidence(exact=True)


@pytest.mark.parametrize("seed", seeds(1))
def test_row_weights_over_eight_decades(seed):
    x, truth = sine_rows(60, noise=0, seed=seed)
    random = np.random.default_rng(seed)
    c = 10 ** random.uniform(-4, 4, 60)
    Trial(x, truth + 1e-2 * random.normal(size=60) / np.sqrt(c),
          [family("polynomial", 11), family("gaussian", 10, width=2)], c=c, replicates=3,
          seed=seed).check_evidence(exact=True)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("rows", [5, 14])
def test_few_rows_and_little_noise(rows, seed):
    Trial(*sine_rows(rows, noise=1e-4, seed=seed),
          [family("polynomial", [3, 12]), family("gaussian", 10, width=2)], replicates=4,
          seed=seed).check_evidence(exact=True)


def test_a_few_far_rows_hold_up_the_high_degrees():
    """A replicate that leaves those rows out is far worse conditioned than the full data."""
    random = np.random.default_rng(0)
    x = np.exp(1.5 * random.normal(size=150))
    Trial(x, np.log1p(x) + 1e-3 * random.normal(size=150),
          [family("legendre", [4, 10]), family("gaussian", 10)], replicates=4,
          seed=0).check_evidence(exact=True)
