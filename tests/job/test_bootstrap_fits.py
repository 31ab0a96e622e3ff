"""By whichever route, a bootstrap replicate equals a direct fit with its counts as weights."""

import numpy as np
import pytest

from bases import family
from trial import Trial, seeds, sine_rows

SMALL = [family("legendre", [1, 4, 9]), family("gaussian", [4, 12]), family("sigmoid", 9)]
ILL_CONDITIONED = [family("polynomial", [6, 15]), family("gaussian", 24, width=2.3),
                   family("sigmoid", 22)]

# rows, inputs, noise, replicates, models
SHAPES = {
    "small": (200, 1, 0.3, 11, SMALL),
    "ill-conditioned": (200, 1, 0.3, 9, ILL_CONDITIONED),
    "ill-conditioned, low noise": (300, 1, 1e-4, 9, ILL_CONDITIONED),
    "rows near M": (18, 1, 0.1, 9, SMALL),
    "M above 128": (900, 3, 0.1, 3, [family("legendre", [3, 8]), family("gaussian", 45)]),
    "M above 128 and the rows": (100, 3, 0.1, 5, [family("legendre", [7, 8])]),
    "long": (30_011, 2, 0.3, 3, [family("legendre", [2, 5]), family("gaussian", 8)]),
    "long, ill-conditioned, low noise": (20_011, 1, 1e-4, 3, ILL_CONDITIONED[:2]),
    "long, M above 128": (9001, 3, 0.3, 2, [family("legendre", 8)]),
}


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(shape, seed):
    rows, inputs, noise, replicates, models = SHAPES[shape]
    trial = Trial(*sine_rows(rows, noise, inputs, seed), models, replicates=replicates, seed=seed)
    trial.check_evidence().check_out_of_bag()


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("rows, prior", [
    (150, {"intercept": "flat"}), (150, {"intercept": "shared", "alpha": 0.3}),
    (150, {"intercept": "none", "beta": 20}), (150, {"alpha": 2, "beta": 25}),
    (9001, {"intercept": "none"}), (9001, {"intercept": "shared", "beta": 20})], ids=str)
def test_row_weights_and_priors(rows, prior, seed):
    c = np.random.default_rng(seed).uniform(0.2, 5, rows)
    trial = Trial(*sine_rows(rows, 0.2, seed=seed), SMALL[:2], c, prior, replicates=5, seed=seed)
    trial.check_evidence().check_out_of_bag()


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_more_functions_than_rows_of_which_two_nearly_coincide(intercept, seed):
    """The Gram matrix of the rows serves only the replicates that lack one of the two."""
    x, t = sine_rows(60, 0.2, inputs=14, seed=seed)
    x[1] = x[0] + 1e-7 * (x[2] - x[0])
    c = np.random.default_rng(seed).uniform(0.2, 5, 60)
    trial = Trial(x, t, [family("legendre", 2)], c, {"intercept": intercept}, replicates=9,
                  seed=seed)
    trial.check_evidence().check_out_of_bag()


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("rows", [120, 9001])
def test_inputs_with_few_levels_make_the_basis_singular(rows, seed):
    x, t = sine_rows(rows, 0.2, inputs=2, seed=seed)
    x[:, 1] = np.round(2 * x[:, 1])
    trial = Trial(x, t, [family("legendre", [2, 5]), family("gaussian", 8)], replicates=4,
                  seed=seed)
    trial.check_evidence().check_out_of_bag()


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("rows", [80, 9001])
def test_columns_that_some_replicates_lose_altogether(rows, seed):
    random = np.random.default_rng(seed)
    x = np.column_stack([random.normal(size=(rows, 2)), np.eye(rows, 3)])
    trial = Trial(x, x @ [1, 2, 3, 4, 5] + 1e-3 * random.normal(size=rows),
                  [family("linear", [2, 3, 5])], replicates=10, seed=seed)
    assert (trial["data/counts"][:, :3] == 0).any()
    trial.check_evidence().check_out_of_bag()


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("rows", [80, 9001])
def test_an_outlier_that_some_replicates_leave_out(rows, seed):
    x, t = sine_rows(rows, noise=1e-3, seed=seed)
    t[5] = -100000
    trial = Trial(x, t, [family("legendre", [3, 11])], replicates=10)
    assert (trial["data/counts"][:, 5] == 0).any()
    trial.check_evidence().check_out_of_bag()


@pytest.mark.parametrize("intercept", ["flat", "shared"])
@pytest.mark.parametrize("rows", [3, 4])
def test_tiny_data_where_a_replicate_may_hold_one_row(rows, intercept):
    trial = Trial(*sine_rows(rows, 0.1), [family("polynomial", [0, 1, 4])], replicates=24,
                  prior={"intercept": intercept})
    trial.check_evidence()
    assert np.isfinite(trial["expected_loss"]).all()
