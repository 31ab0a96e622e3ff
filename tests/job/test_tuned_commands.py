"""predict, kernel and update on every stored form, against a dense Gaussian process in NumPy."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import SANITIZED, Results, marlik, refused, write_csv
from injection import inject
from oracle import held_out_terms, replicate_weights
from predictions import fit, predict, table
from reports import Drawn

GP = {"family": "gp", "log": "x0"}
FORMS = {  # the model, and how many inputs it has
    "relevance": ({"family": "linear", "shrinkage": "relevance"}, 5),
    "sparse": ({"family": "linear", "shrinkage": "sparse"}, 8),
    "wide_relevance": ({"family": "linear", "shrinkage": "relevance"}, 70),
    "wide": ({"family": "linear"}, 2050),
    "exact": (GP, 2),
    "centres": ({**GP, "centres": 12}, 2),
}
N = 40


def make_rows(count, n_inputs, seed, high=2):
    random = np.random.default_rng(seed)
    x = random.uniform(1, high, (count, n_inputs))
    if n_inputs > 100:  # they share a factor, so that there is a signal to find
        x = x[:, :1] + 0.1 * x
    c = random.uniform(0.5, 2, count)
    t = 3 * x[:, 0] + np.sin(3 * x[:, 1]) + 0.15 * random.standard_normal(count) / np.sqrt(c)
    return x, t, c


def columns(x, t=None, c=None):
    return {**{f"x{d}": values for d, values in enumerate(x.T)},
            **({} if t is None else {"t": t, "c": c})}


def matern(a, b, lengths):
    r = np.sqrt(5 * (((a[:, None] - b[None]) / lengths) ** 2).sum(axis=2))
    return (1 + r + r ** 2 / 3) * np.exp(-r)


def prior_of(form, results, x, c):
    """The prior covariance of f as a function of two sets of rows, and what it lacks at a row."""
    group, alpha = f"posterior/{results.best}", results["alpha"][0]
    if form in ("exact", "centres"):
        def mapped(rows):
            rows, fitted = (np.c_[np.log(each[:, 0]), each[:, 1:]] for each in (rows, x))
            return (rows - fitted.min(axis=0)) / np.ptp(fitted, axis=0)

        assert list(results[f"{group}/parameter"]) == ["ln_length(x0)", "ln_length(x1)"]
        lengths = np.exp(results[f"{group}/theta"])
        if form == "exact":
            return lambda a, b: matern(mapped(a), mapped(b), lengths) / alpha, lambda a: 0
        inside = f"rows/{results.best}/u"
        z = (results[inside] if inside in results else Results("job.rows.h5")[inside[5:]]).T
        root = np.linalg.cholesky(matern(z, z, lengths) + 1e-12 * np.eye(len(z)))

        def psi(rows):
            return np.linalg.solve(root, matern(z, mapped(rows), lengths)).T

        usual = results.all_attrs[f"{group}@usual_lack"]
        return (lambda a, b: psi(a) @ psi(b).T / alpha,
                lambda a: np.maximum(1 - (psi(a) ** 2).sum(axis=1) - usual, 0) / alpha)

    def phi(rows):
        return (rows - x.mean(axis=0)) / x.std(axis=0)

    v = np.ones(x.shape[1]) / alpha
    if form == "sparse":  # the prior's precision is the posterior's, less the rows'
        own = (results[f"{group}/precision_factor"][1:] ** 2).sum(axis=1)
        v = np.where(own > 0, 1 / (results["beta"][0] * (own - c @ phi(x) ** 2)), 0)
        assert 0 < np.count_nonzero(v) < len(v)
    elif form != "wide":
        assert results[f"{group}/parameter"][1] == "input x1"
        v = np.exp(results[f"{group}/theta"])
        v /= v.sum() * alpha
    return lambda a, b: phi(a) * v @ phi(b).T, lambda a: 0


class Dense:
    """The posterior of w0 + f under a prior covariance, by solving among the rows."""

    def __init__(self, prior, beta, x, t, c, intercept):
        self.x, self.flat = x, intercept == "flat"
        self.prior = prior
        among = prior(x, x) + np.diag(1 / (beta * c))
        self.inverse = np.linalg.inv(among)
        self.ones = self.inverse.sum(axis=1)
        self.p = self.inverse - self.flat * np.outer(self.ones, self.ones) / self.ones.sum()
        self.t = t
        self.log_evidence = -(t @ self.p @ t + np.linalg.slogdet(among)[1]
                              + self.flat * np.log(self.ones.sum())
                              + (len(t) - self.flat) * np.log(2 * np.pi)) / 2

    def mean(self, a):
        return (self.prior(a, self.x) @ self.p + self.flat * self.ones / self.ones.sum()) @ self.t

    def covariance(self, a, b):
        left, right = self.prior(a, self.x), self.prior(b, self.x)
        return (self.prior(a, b) - left @ self.inverse @ right.T + self.flat
                * np.outer(1 - left @ self.ones, 1 - right @ self.ones) / self.ones.sum())


def fitted(form, intercept="flat", **config):
    model, n_inputs = FORMS[form]
    x, t, c = make_rows(N, n_inputs, 1)
    results = fit(columns(x, t, c), [model], prior={"intercept": intercept}, folds=0, **config)
    assert np.isfinite(results["alpha"][0])
    return results, x, t, c


def assert_predicts(path, dense, lack, new):
    found = predict(path, columns(new))
    assert_allclose(found["mean"], dense.mean(new), rtol=1e-6)
    assert_allclose(found["sd_model"] ** 2, np.diag(dense.covariance(new, new)) + lack(new),
                    rtol=1e-5)


@pytest.mark.parametrize("form, intercept", [(form, "flat") for form in FORMS] + [
    ("exact", "shared"), ("exact", "none"), ("wide_relevance", "shared"), ("sparse", "shared")])
def test_predict_kernel_and_update(form, intercept):
    results, x, t, c = fitted(form, intercept)
    own, lack = prior_of(form, results, x, c)
    beta, constant = results["beta"][0], (intercept == "shared") / results["alpha"][0]

    def prior(a, b):
        return own(a, b) + constant

    dense = Dense(prior, beta, x, t, c, intercept)
    new = np.r_[make_rows(6, x.shape[1], 2, high=3)[0], x[:2]]
    assert_predicts(results.path, dense, lack, new)

    at = ",".join(map(repr, new[0].tolist()))
    rows = np.r_[x, new]
    weights = np.r_[c, np.ones(len(new))]
    kernel = table("kernel", results.path, write_csv(columns(rows, 0 * weights, weights)),
                   "--at", at)["kernel"]
    assert_allclose(kernel, beta * weights * dense.covariance(new[:1], rows)[0], 1e-5, 1e-7)
    assert_allclose(kernel[:N] @ t, dense.mean(new[:1]), rtol=1e-6)

    more_x = make_rows(270, x.shape[1], 3)[0]  # more than one block
    more_c, random = np.linspace(0.5, 2, 270), np.random.default_rng(4)
    more_t = random.multivariate_normal(dense.mean(more_x), dense.covariance(more_x, more_x)
                                        + np.diag(1 / (beta * more_c)), check_valid="ignore")
    marlik("update", results.path, write_csv(columns(more_x, more_t, more_c)), "-o", "new.h5")
    whole = Dense(prior, beta, np.r_[x, more_x], np.r_[t, more_t], np.r_[c, more_c], intercept)
    assert_predicts("new.h5", whole, lack, new)
    assert_allclose(Results("new.h5")["log_evidence"] - results["log_evidence"],
                    whole.log_evidence - dense.log_evidence, atol=1e-5)
    wrong = columns(more_x, more_t + 30 * random.standard_normal(270), more_c)
    assert "cannot fit" in refused("update", results.path, write_csv(wrong), "-o", "wrong.h5")


@pytest.mark.parametrize("form", FORMS)
def test_draws_have_the_posteriors_mean_and_spread(form):
    results, x, _, _ = fitted(form)
    new = make_rows(5, x.shape[1], 2, high=4)[0]
    found = predict(results.path, columns(new), "--draws", 2000)
    z = (np.array([found[f"draw_{k + 1}"] for k in range(2000)]) - found["mean"])
    z /= found["sd_model"]
    assert_allclose(z.mean(axis=0), 0, atol=0.09)
    assert_allclose(z.std(axis=0), 1, atol=0.07)
    again = predict(results.path, columns(np.repeat(new, 60, axis=0)), "--draws", 3)
    assert_allclose(again["draw_3"], np.repeat(found["draw_3"], 60), rtol=1e-7)


@pytest.mark.parametrize("form", ["relevance", "sparse", "wide_relevance", "wide"])
def test_the_stored_weights_are_those_of_the_basis(form):
    results, x, _, _ = fitted(form)
    group, found = f"posterior/{results.best}", predict(results.path, columns(x[:5] + 0.1))
    phi = np.c_[np.ones(5), (x[:5] + 0.1 - x.mean(axis=0)) / x.std(axis=0)]
    assert_allclose(phi @ results[f"{group}/weights"], found["mean"])
    if form.startswith("wide"):
        assert f"{group}/covariance" not in results
    else:
        assert_allclose(np.diag(phi @ results[f"{group}/covariance"] @ phi.T),
                        found["sd_model"] ** 2)


def test_a_row_that_a_process_cannot_take_spoils_no_other():
    results, x, _, _ = fitted("exact")
    new = np.array([[1.5, np.nan], [-1, 1.5], [1.5, 1.5], [1e90, 1e90]])
    found = predict(results.path, columns(new), "--draws", 1)
    assert_array_equal(np.isnan(found["mean"]), [True, True, False, False])
    alone = predict(results.path, columns(new[2:3]), "--draws", 1)
    assert_allclose([found["sd"][2], found["draw_1"][2]], [*alone["sd"], *alone["draw_1"]])


def test_the_rows_stay_out_of_the_results():
    Path("job.h5").touch(0o600)
    results, x, t, _ = fitted("exact")
    assert results.attrs["rows_file"] == "job.rows.h5"
    assert not [name for name, values in results.items() if np.size(values) >= N
                and not name.startswith(("finding", "effects/curve", "effects/point"))]
    # A curve's nodes lie on a fixed grid over the range, whatever the rows are.
    column, nodes = results["effects/curve_column"], results["effects/curve_x"]
    steps = 64 * (nodes - x.min(axis=0)[column]) / np.ptp(x, axis=0)[column]
    assert_allclose(steps, np.round(steps), atol=1e-9)
    assert_array_equal(Results("job.rows.h5")[f"{results.best}/t"], t)
    assert os.stat("job.rows.h5").st_mode & 0o777 == 0o600
    before = predict("job.h5", columns(x))

    os.rename("job.h5", "moved.h5")
    assert "moved.rows.h5, which is missing" in refused("predict", "moved.h5", "new.csv")
    marlik("show", "moved.h5")
    assert "is a leftover" in refused("run", "job.yaml", "--set", "seed=2", "-o", "job.h5")
    shutil.copy("job.rows.h5", "moved.rows.h5")
    assert_array_equal(predict("moved.h5", columns(x))["sd"], before["sd"])
    assert "input" in refused("update", "moved.h5", "job.csv", "-o", "moved.rows.h5", "--overwrite")

    fitted("exact", seed=2)
    shutil.copy("job.rows.h5", "moved.rows.h5")
    assert "another job" in refused("predict", "moved.h5", "new.csv")

    fitted("exact", output={"keep_data": True})
    assert_array_equal(predict("job.h5", columns(x))["sd"], before["sd"])
    marlik("update", "job.h5", "job.csv", "-o", "both.h5", "--again")
    predict("both.h5", columns(x))
    assert [path.name for path in Path().glob("*.rows.h5*")] == ["moved.rows.h5"]

    Path("mine.rows.h5").write_text("mine")
    assert "in the way" in refused("run", "job.yaml", "--set", "output.keep_data=false",
                                   "-o", "mine.h5", "--overwrite")


def test_an_exact_process_refuses_rows_past_its_limit():
    results, _, _, _ = fitted("exact")
    many = write_csv(columns(*make_rows(10000, 2, 5)))
    assert "limit of 10000 rows" in refused("update", results.path, many, "-o", "new.h5")


@pytest.mark.parametrize("form", FORMS)
def test_a_far_target_is_only_shifted(form):
    near, x, t, c = fitted(form)
    far = fit(columns(x, t + 1e9, c), [FORMS[form][0]], name="far", folds=0)
    expected, found = (predict(each.path, columns(x + 0.05)) for each in (near, far))
    assert_allclose(found["mean"] - 1e9, expected["mean"], atol=1e-4)
    assert_allclose(found["sd"], expected["sd"], rtol=1e-3)


def test_estimators_run_on_a_wide_plain_model_and_on_no_tuned_one():
    x, t, c = make_rows(N, 2050, 1)
    results = fit(columns(x, t, c), [{"family": "linear"}, {"family": "gp", "inputs": "x0"}],
                  estimators=[{"method": "ridge", "ln_lambda": 0}], folds=0)
    phi = (x - x.mean(axis=0)) / x.std(axis=0)
    dense = Dense(lambda a, b: a @ b.T, 1, phi, t, c, "flat")
    plain, tuned = results["estimators/weights"][:, 0]
    assert_allclose(plain[1:], phi.T @ dense.p @ t, atol=1e-10)
    assert np.isnan(tuned).all() and list(results["estimators/n_nonzero"][:, 0]) == [2050, 0]
    assert list(results["estimators/status"][:, 0]) == ["ok", "not_run"]


def test_the_kernel_of_a_noise_free_fit_is_right_or_absent():
    x = make_rows(N, 2, 1)[0]
    rows = columns(x, np.sin(3 * x[:, 0]) + x[:, 1] ** 2, np.ones(N))
    smooth = fit(rows, [{"family": "gp", "form": "product", "smoothness": "infinite"}], folds=0)
    kernel = table("kernel", smooth.path, "job.csv", "--at", "1.5,1.5")["kernel"]
    assert_allclose([kernel.sum(), kernel @ rows["t"]], [1, np.sin(4.5) + 2.25], atol=1e-4)

    line = fit({**rows, "t": 2 * x[:, 0]},
               [{"family": "legendre", "degree": 9, "shrinkage": "relevance"}], "line", folds=0)
    kernel = table("kernel", line.path, "line.csv", "--at", "1.5,1.5")["kernel"]
    assert_allclose([kernel.sum(), kernel @ x[:, 0]], [1, 1.5], atol=1e-4)

    exact = fit(rows, [{"family": "polynomial", "degree": 20}])
    assert exact["status"][0] == "exact_fit"
    assert np.isnan(table("kernel", exact.path, "job.csv", "--at", "1.5,1.5")["kernel"]).all()
    assert "too little noise" in marlik("kernel", exact.path, "job.csv", "--at", "1.5,1.5").stderr


@pytest.mark.parametrize("moment", ["rename", "second_rename", "replaced"])
def test_a_kill_between_the_two_files_loses_nothing(moment):
    x, t, c = make_rows(N, 2, 0)
    fit(columns(x, t, c), [{**GP, "neighbours": 10}], folds=0, effects=False)
    before = predict("job.h5", columns(x))["mean"]
    job, sign = ("run", "job.yaml", "-o", "job.h5"), -1 if moment == "replaced" else 1
    write_csv(columns(x, -t, c), "job.csv")
    for _ in range(1 + (moment == "second_rename")):
        marlik(*job, "--overwrite", env=inject(signal.SIGKILL, moment), code=-signal.SIGKILL)
    assert_allclose(predict("job.h5", columns(x))["mean"], sign * before)
    if not SANITIZED:
        assert_allclose(np.sort(Drawn("job.h5").rows.t), np.sort(sign * t))

    write_csv(columns(x, sign * t, c), "job.csv")
    assert "already finished" in marlik(*job).stderr
    assert not Path("job.rows.h5.replaced").exists()
    assert_allclose(np.sort(Results("job.rows.h5")[f"{Results('job.h5').best}/t"]),
                    np.sort(sign * t))


def test_a_job_that_was_killed_between_the_two_files_finishes():
    _, x, t, c = fitted("exact")
    before = predict("job.h5", columns(x))["mean"]
    write_csv(columns(x, -t, c), "job.csv")
    again = "run", "job.yaml", "-o", "job.h5", "--overwrite"
    marlik(*again, env=inject(signal.SIGKILL, "second_rename"), code=-signal.SIGKILL)
    marlik(*again)
    assert_allclose(predict("job.h5", columns(x))["mean"], -before)
    assert sorted(path.name for path in Path().glob("job.*h5*")) == ["job.h5", "job.rows.h5"]


def test_no_two_jobs_share_a_rows_file():
    x = np.linspace(0, 1, 12)
    write_csv({"x": x, "t": np.sin(3 * x), "rows": np.cos(3 * x)})

    def run(target, output, command=marlik):
        return command("run", "data.csv", "--target", target, "--inputs", "x", "-o", output,
                       "--overwrite", "--set", "models=[{family: gp}]", "--set", "replicates=0")
    for target, output in ("t", "a"), ("rows", "a.h5"), ("t,rows", "a.h5"):
        run(target, output)
    for path, truth in ("a", np.sin), ("a.h5", np.cos), ("a.t.h5", np.sin), ("a.rows_.h5", np.cos):
        assert_allclose(predict(path, {"x": x})["mean"], truth(3 * x), atol=0.01)
    assert "another job's rows file" in run("t", "a.rows.h5", refused)

    os.rename("a.rows", "a.rows.h5")  # as 0.2.0 named it
    assert_allclose(predict("a", {"x": x})["mean"], np.sin(3 * x), atol=0.01)
    assert "other results need it" in run("rows", "a.h5", refused)


@pytest.mark.parametrize("intercept", ["flat", "none"])
@pytest.mark.parametrize("replicates", [1, 12], ids=["by QR", "whitened"])
def test_a_replicate_on_centres_holds_lambda_and_tunes_beta(replicates, intercept):
    results, x, t, c = fitted("centres", intercept, replicates=replicates,
                              output={"keep_data": True})
    prior, _ = prior_of("centres", results, x, c)
    alphas, betas = results["replicate_alpha"][0], results["replicate_beta"][0]
    assert_allclose(alphas / betas, results["alpha"][0] / results["beta"][0])
    laplace = results.all_attrs[f"posterior/{results.best}@laplace_term"]
    counts, predictions = results["data/counts"], []
    for r, weights in enumerate(replicate_weights(each, c) for each in counts):
        def at(factor):
            ratio, rows = results["alpha"][0] / (factor * alphas[r]), weights > 0
            return Dense(lambda a, b: ratio * prior(a, b), factor * betas[r], x[rows], t[rows],
                         weights[rows], intercept)
        best = at(1)
        assert results["replicate_log_evidence"][0, r] == pytest.approx(
            best.log_evidence + laplace, abs=1e-3)
        assert max(at(0.99).log_evidence, at(1.01).log_evidence) < best.log_evidence
        predictions.append(best.mean(x))
    if replicates > 1:
        assert_allclose([results["bias2_plus_noise"][0], results["variance"][0]],
                        held_out_terms(np.array(predictions), t, c, counts == 0), rtol=1e-5)
