"""At the theta that a job reports, a tuned model is what NumPy, scikit-learn and mgcv compute."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from bases import basis
from harness import Results, execute, marlik, write_csv
from predictions import fit, predict, table
from tuned_oracle import (Dense, by_input, evidence_at_theta, polynomial_degrees,
                          process_covariance, relevance_variances, stored_theta, trait)

PROCESSES = [{"family": "gp", "form": form, "smoothness": smoothness}
             for form in ("radial", "product", "oblique", "isotropic")
             for smoothness in (1.5, 2.5, "infinite")]
TWO_SCALE = {"family": "gp", "form": "two_scale", "smoothness": 2.5}
NARROW, WIDE = ({"family": "legendre", "degree": degree, "shrinkage": "relevance"}
                for degree in (4, 8))  # 34 and 164 functions, for 80 rows


def name_of(model):
    return "-".join(map(str, model.values()))


def columns_of(x, **others):
    return {**{f"x_{d + 1}": column for d, column in enumerate(x.T)}, **others}


def rows(count, seed=0):
    """The third input is idle."""
    random = np.random.default_rng(seed)
    u = random.random((count, 3))
    t = 2 + np.sin(5 * u[:, 0]) + u[:, 0] * u[:, 1] + 0.1 * random.standard_normal(count)
    return u * [3, 50, 1] + [0, -20, 7], t


class Tuned:
    """One model's job, with the oracle at its theta, alpha and beta."""

    def __init__(self, model, x, t, c=None, intercept="flat"):
        self.model, self.x, self.t, self.c, self.intercept = model, x, t, c, intercept
        self.results = fit(columns_of(x, t=t, **({} if c is None else {"c": c})), [model],
                           prior={"intercept": intercept}, folds=0)
        self.theta = stored_theta(self.results, self.results.best)
        self.alpha, self.beta = self.results["alpha"][0], self.results["beta"][0]
        self.log_evidence = evidence_at_theta(self.results, self.results.best)

    def mapped(self, x):
        return (x - self.x.min(axis=0)) / np.ptp(self.x, axis=0)

    def covariance(self, a, b):
        if self.model["family"] == "gp":
            return process_covariance(self.model, self.theta, self.mapped(a), self.mapped(b))
        v = relevance_variances(self.theta, polynomial_degrees(a.shape[1], self.model["degree"]))
        return basis(self.model, a, self.x) * v @ basis(self.model, b, self.x).T

    def dense(self):
        return Dense(self.covariance, self.x, self.t, self.alpha, self.beta, self.c, self.intercept)


def assert_predicts(path, dense, x):
    predicted = predict(path, columns_of(x))
    assert_allclose(predicted["mean"], dense.mean(x), rtol=0, atol=1e-7)
    assert_allclose(predicted["sd_model"] ** 2, np.diag(dense.between(x)), rtol=1e-5)


def check(tuned):
    dense = tuned.dense()
    assert tuned.results["status"][0] == "ok"
    assert tuned.log_evidence == pytest.approx(dense.log_evidence, abs=1e-6)
    assert tuned.results["log_evidence"][0] < tuned.log_evidence
    assert_predicts(tuned.results.path, dense, 1.1 * tuned.x[::3] - 0.1 * tuned.x[::-3])
    for name, errors in (("train_mse", dense.mean(tuned.x) - tuned.t),
                         ("loo_mse", dense.left_out_errors())):
        assert tuned.results[name][0] == pytest.approx(np.average(errors ** 2, weights=tuned.c))
    gamma = np.trace(dense.prior(tuned.x, tuned.x) @ dense.projector)
    assert tuned.results["gamma"][0] == pytest.approx(gamma, rel=1e-5)


@pytest.mark.parametrize("model", [*PROCESSES, TWO_SCALE, NARROW, WIDE], ids=name_of)
def test_evidence_and_predictions(model):
    check(Tuned(model, *rows(80)))


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
@pytest.mark.parametrize("model", [TWO_SCALE, NARROW, WIDE], ids=name_of)
def test_weighted_rows_under_each_intercept(model, intercept):
    check(Tuned(model, *rows(80), np.random.default_rng(1).uniform(0.3, 4, 80), intercept))


def test_a_season():
    random = np.random.default_rng(2)
    x = np.r_[0, 1, random.random(118)]
    t = 3 * x ** 2 + np.sin(16 * np.pi * x) + 0.1 * random.standard_normal(120)
    tuned = Tuned({**PROCESSES[1], "period": 0.125}, x[:, None], t)
    check(tuned)
    assert tuned.beta ** -0.5 == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("model", [PROCESSES[3], NARROW, WIDE], ids=name_of)
def test_the_equivalent_kernel(model):
    tuned = Tuned(model, *rows(80))
    dense, points = tuned.dense(), rows(4, seed=5)[0]
    kernel = table("kernel", tuned.results.path, "job.csv", "--at", ",".join(map(str, points[0])))
    assert_allclose(kernel["kernel"], dense.kernel(points[:1])[0], rtol=0, atol=1e-7)


@pytest.mark.parametrize("model", [PROCESSES[3], NARROW, WIDE], ids=name_of)
def test_draws_have_the_posteriors_covariance(model):
    tuned = Tuned(model, *rows(80))
    dense, points, count = tuned.dense(), rows(4, seed=5)[0], 4000
    predicted = predict(tuned.results.path, columns_of(points), "--draws", count)
    draws = np.array([predicted[f"draw_{k + 1}"] for k in range(count)])
    white = np.linalg.solve(np.linalg.cholesky(dense.between(points)),
                            (draws - dense.mean(points)).T)
    assert_allclose(white.mean(axis=1), 0, atol=4.5 / count ** 0.5)
    assert_allclose(np.cov(white), np.eye(4), atol=4.5 * (2 / count) ** 0.5)


@pytest.mark.parametrize("model", [TWO_SCALE, NARROW, WIDE], ids=name_of)
def test_an_update_is_a_fit_to_all_rows_at_the_held_theta(model):
    x, t = rows(110)
    tuned = Tuned(model, x[:80], t[:80])
    marlik("update", tuned.results.path, write_csv(columns_of(x[80:], t=t[80:])), "-o", "more.h5")
    whole = Dense(tuned.covariance, x, t, tuned.alpha, tuned.beta)
    gain = Results("more.h5")["log_evidence"][0] - tuned.results["log_evidence"][0]
    assert gain == pytest.approx(whole.log_evidence - tuned.dense().log_evidence, abs=1e-6)
    assert_predicts("more.h5", whole, rows(20, seed=5)[0])


@pytest.mark.parametrize("model", [NARROW, WIDE], ids=name_of)
def test_another_optimiser_finds_no_better_theta(model):
    tuned = Tuned(model, *rows(80))
    names, degrees = list(tuned.theta), polynomial_degrees(3, model["degree"])
    means, sds = np.array([trait(name, degrees, 1)[1:] for name in names]).T
    phi = basis(model, tuned.x)
    spreads = phi.var(axis=0, ddof=1)

    def loss(point):
        v = relevance_variances(dict(zip(names, point)), degrees)
        alpha, beta = np.exp(point[-2:])
        dense = Dense(lambda a, b: a * v @ b.T, phi, tuned.t, alpha, beta)
        return ((((point[:-2] - means) / sds) ** 2).sum() / 2 - dense.log_evidence
                + np.log1p(beta / alpha * v @ spreads) / 2)
    found = np.r_[list(tuned.theta.values()), np.log([tuned.alpha, tuned.beta])]
    assert loss(found) - scipy.optimize.minimize(loss, found, method="L-BFGS-B").fun < 0.1
    v = relevance_variances(tuned.theta, degrees)
    assert v[degrees[:, 2] > 0].sum() < 0.01


@pytest.mark.parametrize("model", PROCESSES[:3], ids=name_of)
def test_a_radial_process_is_scikit_learns(model):
    x, t = rows(80)
    tuned = Tuned(model, x, t - t.mean(), intercept="none")
    lengths = np.exp(by_input(tuned.theta, "ln_length", 3)) * np.ptp(x, axis=0)
    smoothness = np.inf if model["smoothness"] == "infinite" else model["smoothness"]
    kernel = (kernels.ConstantKernel(1 / tuned.alpha) * kernels.Matern(lengths, nu=smoothness)
              + kernels.WhiteKernel(1 / tuned.beta))
    peer = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, tuned.t)
    assert tuned.log_evidence == pytest.approx(peer.log_marginal_likelihood_value_, abs=1e-6)
    points = rows(30, seed=5)[0]
    predicted = predict(tuned.results.path, columns_of(points))
    assert_allclose([predicted["mean"], predicted["sd"]], peer.predict(points, return_std=True),
                    rtol=0, atol=1e-7)


MGCV = """
table <- as.matrix(read.csv("mgcv.csv"))
data <- list(A = table[, 1:8], B = table[, 9:16], C = table[, 17:24], t = table[, 25])
given <- as.numeric(commandArgs(trailingOnly = TRUE))
fit <- function(sp, scale)
  mgcv::gam(t ~ A + B + C, data = data, method = "REML", scale = scale,
            paraPen = lapply(c(A = 1, B = 2, C = 3), function(i) list(diag(8), sp = sp[i])))
for (each in list(fit(given[1:3], given[4]), fit(c(-1, -1, -1), 0)))
  cat(format(c(-each$gcv.ubre, c(each$full.sp, each$sp)[1:3], fitted(each)), digits = 17), "\\n")
"""


def test_a_variance_for_each_part_is_mgcvs_reml_with_several_penalties():
    if not shutil.which("Rscript") or execute(["Rscript", "-e", "library(mgcv)"], None).returncode:
        pytest.skip("no R with mgcv")
    random = np.random.default_rng(3)
    x = random.random((500, 3))
    t = np.sin(7 * x) @ [5, 1, 0.2] + 0.2 * random.standard_normal(500)
    part = {"family": "gaussian", "count": 8}
    parts = [{**part, "inputs": [name]} for name in columns_of(x)]
    results = fit(columns_of(x, t=t), [{"sum": parts, "shrinkage": "relevance"}], folds=0)
    owners = np.repeat(np.arange(3), 8)
    v = relevance_variances(stored_theta(results, results.best), np.eye(3, dtype=int)[owners],
                            owners + 1)
    alpha, beta = results["alpha"][0], results["beta"][0]
    write_csv(columns_of(basis(part, x), t=t), "mgcv.csv")
    Path("fit.R").write_text(MGCV)
    lines = execute(["Rscript", "--vanilla", "fit.R", *alpha / beta / v[::8], 1 / beta]).stdout
    held, free = (np.array(line.split(), float) for line in lines.splitlines())
    evidence, mean = evidence_at_theta(results, results.best), predict(results.path,
                                                                       columns_of(x))["mean"]
    assert evidence == pytest.approx(held[0], abs=1e-6)
    assert_allclose(mean, held[4:], rtol=0, atol=1e-7)
    # mgcv has no prior on the penalties, so its own maximum is a little higher.
    assert 0 <= free[0] - evidence < 0.5
    assert_allclose(np.log(held[1:4]), np.log(free[1:4]), rtol=0, atol=0.5)
    assert_allclose(mean, free[4:], rtol=0, atol=0.01)
