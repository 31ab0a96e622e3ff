"""Ridge, lasso, lq and LMS against other tools, and every estimator's bias and variance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.linear_model import Lasso, Ridge

import oracle
from bases import basis, expand, family, with_constant
from harness import assert_identical, run_job
from trial import Trial, sine_rows

INTERCEPTS = ["flat", "shared", "none"]
LN_LAMBDAS = [0, -3, 2.5]


def scikit_learn(kind, phi, t, c, intercept, **options):
    """(w0, w). A shared intercept is one more column."""
    fit = kind(fit_intercept=intercept == "flat", **options)
    fit.fit(with_constant(phi) if intercept == "shared" else phi, t, sample_weight=c)
    return fit.coef_ if intercept == "shared" else np.r_[fit.intercept_, fit.coef_]


def lasso(phi, t, c, ratio, intercept="flat"):
    return scikit_learn(Lasso, phi, t, c, intercept, alpha=ratio / (2 * c.sum()), tol=1e-14,
                        max_iter=10**6)


def lq(phi, t, c, ratio, q):
    design = with_constant(phi)

    def objective(w):
        residuals = design @ w - t
        slopes = np.r_[0, ratio * q / 2 * np.sign(w[1:]) * abs(w[1:]) ** (q - 1)]
        return (c @ residuals ** 2 / 2 + ratio / 2 * (abs(w[1:]) ** q).sum(),
                design.T @ (c * residuals) + slopes)
    return minimize(objective, oracle.ridge(phi, t, c, ratio), jac=True, method="BFGS", tol=1e-12).x


def lms(phi, t, c, passes, rate=None, intercept="flat"):
    design = np.column_stack([np.full(len(t), intercept != "none"), phi])
    rate = rate or 1 / (c * (design ** 2).sum(axis=1)).max()
    w = np.zeros(design.shape[1])
    for i in np.tile(np.arange(len(t)), passes):
        w += rate * c[i] * (t[i] - design[i] @ w) * design[i]
    return w


def weighted_rows(rows, inputs=1):
    return (*sine_rows(rows, 0.3, inputs), np.random.default_rng(2).uniform(0.3, 3, rows))


def fitted(trial, model, estimator):
    return trial["estimators/weights"][model, estimator, :trial["n_basis"][model] + 1]


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_ridge_and_lasso_agree_with_scikit_learn(intercept):
    x, t, c = weighted_rows(80, inputs=2)
    trial = Trial(x, t, [family("legendre", [2, 5]), family("gaussian", 6, width=0.6)], c,
                  {"intercept": intercept},
                  estimators=[{"method": name, "ln_lambda": LN_LAMBDAS}
                              for name in ("ridge", "lasso")])
    assert (trial["estimators/status"] == "ok").all()
    for model in range(3):
        phi = trial.phi(model)
        for k, ratio in enumerate(np.exp(LN_LAMBDAS)):
            assert_allclose(fitted(trial, model, k),
                            scikit_learn(Ridge, phi, t, c, intercept, alpha=ratio), atol=1e-10)
            expected = lasso(phi, t, c, ratio, intercept)
            assert_allclose(fitted(trial, model, 3 + k), expected, atol=1e-8)
            assert_array_equal(fitted(trial, model, 3 + k) == 0, expected == 0)
            assert trial["estimators/n_nonzero"][model, 3 + k] == np.count_nonzero(expected[1:])


@pytest.mark.parametrize("rows", [25, 400])
def test_lasso_is_optimal_on_nearly_collinear_gaussians(rows):
    x, t = sine_rows(rows, 0.3)
    trial = Trial(x, t, [family("gaussian", [24, 150], width=[2.3, 8])], estimators=[
        {"method": "lasso", "ln_lambda": {"from": -10, "to": 4, "count": 15}}])
    assert (trial["estimators/status"] == "ok").all()
    for model in range(4):
        design = with_constant(trial.phi(model))
        for k, ratio in enumerate(np.exp(trial["estimators/ln_lambda"])):
            w = fitted(trial, model, k)
            pull = design.T @ (t - design @ w) / (ratio / 2)
            assert abs(pull).max() < 1 + 1e-4 and abs(pull[0]) < 1e-4
            assert_allclose(pull[1:][w[1:] != 0], np.sign(w[1:][w[1:] != 0]), atol=1e-4)


def test_lq_agrees_with_scipy():
    x, t, c = weighted_rows(60)
    qs = [1.3, 1.5, 2, 3, 8]
    trial = Trial(x, t, [family("legendre", 7), family("gaussian", 9)], c,
                  estimators=[{"method": "lq", "q": q, "ln_lambda": -0.5} for q in qs])
    assert (trial["estimators/status"] == "ok").all()
    for model in range(2):
        for k, q in enumerate(qs):
            assert_allclose(fitted(trial, model, k), lq(trial.phi(model), t, c, np.exp(-0.5), q),
                            atol=1e-6)


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_lms_follows_the_update_rule(intercept):
    x, t, c = weighted_rows(1100)
    trial = Trial(x, t, [family("polynomial", [0, 9])], c, {"intercept": intercept}, estimators=[
        {"method": "lms", "rate": 0.01, "passes": 1}, {"method": "lms", "passes": 3}])
    assert_allclose(fitted(trial, 1, 0), lms(trial.phi(1), t, c, 1, 0.01, intercept), atol=1e-12)
    assert_allclose(fitted(trial, 1, 1), lms(trial.phi(1), t, c, 3, None, intercept), atol=1e-12)
    assert (trial["estimators/status"] == "ok").all()


def test_a_diverging_estimator_says_so_and_harms_no_other():
    x, t = sine_rows(30, 0.3)
    trial = Trial(x * 1e3, t, [family("polynomial", 4, raw=True), family("linear", 1)],
                  replicates=5, estimators=[{"method": "lms", "rate": 3, "passes": 1},
                                            {"method": "lms"}])
    assert trial["estimators/status"].tolist() == [["diverged", "ok"]] * 2
    assert np.isnan(trial["estimators/weights"][:, 0]).all()
    assert np.isfinite(trial["estimators/expected_loss"][:, 1]).all()
    assert np.isfinite(trial["expected_loss"]).all()


MODELS = [family("legendre", [2, 4]), family("gaussian", 5, width=0.5)]
ESTIMATORS = [
    ({"method": "least_squares"}, lambda *rows: oracle.ridge(*rows, 0)),
    ({"method": "ridge", "ln_lambda": 1}, lambda *rows: oracle.ridge(*rows, np.e)),
    ({"method": "lasso", "ln_lambda": 0}, lambda *rows: lasso(*rows, 1)),
    ({"method": "lq", "q": 3, "ln_lambda": 0}, lambda *rows: lq(*rows, 1, 3)),
    ({"method": "lms", "passes": 2}, lambda *rows: lms(*rows, 2)),
]


@pytest.mark.parametrize("rows", [40, 1100])
def test_bootstrap_terms_use_the_counts_as_drawn(rows):
    x, t, c = weighted_rows(rows)
    trial = Trial(x, t, MODELS, c, replicates=9, estimators=[entry for entry, _ in ESTIMATORS])
    counts = trial["data/counts"]
    for model in range(3):
        phi = trial.phi(model)
        for k, (entry, fit) in enumerate(ESTIMATORS):
            y = [fit(phi, t, c * drawn) for drawn in counts] @ with_constant(phi).T
            reported = [trial[f"estimators/{name}"][model, k]
                        for name in ("bias2_plus_noise", "variance")]
            assert_allclose(reported, oracle.held_out_terms(y, t, c, counts == 0), rtol=1e-5,
                            err_msg=entry["method"])
            residuals = t - with_constant(phi) @ fitted(trial, model, k)
            assert_allclose(trial["estimators/train_mse"][model, k],
                            np.average(residuals ** 2, weights=c))


def test_generated_terms_on_any_number_of_ranks():
    config = {"data": {"generate": {"function": "sine", "rows": 30, "noise": 0.3}},
              "models": MODELS, "replicates": 11, "output": {"keep_data": True},
              "estimators": [entry for entry, _ in ESTIMATORS]}
    results = run_job(config)
    assert_identical(results, run_job(config, name="three", ranks=3))
    points = np.linspace(0, 1, 1000)
    for index, model in enumerate(expand(MODELS)):
        there = with_constant(basis(model, points[:, None], interval=(0, 1)))
        for k, (entry, fit) in enumerate(ESTIMATORS):
            y = [fit(basis(model, x, interval=(0, 1)), t, np.ones(len(t))) for x, t
                 in zip(results["data/replicate_x"], results["data/replicate_t"])] @ there.T
            terms = np.mean((y.mean(axis=0) - np.sin(2 * np.pi * points)) ** 2), y.var(0).mean()
            reported = [results[f"estimators/{name}"][index, k] for name in ("bias2", "variance")]
            assert_allclose(reported, terms, rtol=1e-5, err_msg=entry["method"])
