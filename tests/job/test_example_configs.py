"""Each file in configs/ shows what its comment says."""

import io
import re

import numpy as np
from numpy.testing import assert_allclose

from bases import basis, with_constant
from harness import ROOT, marlik, run_job, write_csv
from reports import Drawn


def run_example(name, *arguments):
    return run_job(ROOT / "configs" / f"{name}.yaml", *arguments, ranks=2)


def test_every_config_has_a_test():
    for path in (ROOT / "configs").iterdir():
        assert f"test_{path.stem}" in globals()


def test_demo():
    results = run_example("demo")
    best = results.attrs["best_model"]
    assert len(results["label"]) == 22 and results.best in results.process.stdout
    assert_allclose(results["beta"][best] ** -0.5, 0.3, rtol=0.3)
    assert results["expected_loss"][best] < 1.1 * results["expected_loss"].min()


def test_bias_variance():
    """The expected figures are themselves from 1,000 data sets, and have two digits or fewer."""
    results = run_example("bias_variance")
    ln_lambda = results["estimators/ln_lambda"]
    bias2, variance = results["estimators/bias2"][0], results["estimators/variance"][0]
    assert_allclose(ln_lambda[[3, 17, 28]], [-2.4, 0.4, 2.6])
    assert_allclose(bias2[[3, 17, 28]], [0.001, 0.0045, 0.072], rtol=0.1, atol=5e-4)
    assert_allclose(variance[[3, 17, 28]], [0.039, 0.020, 0.011], rtol=0.1, atol=5e-4)
    assert abs(ln_lambda[np.argmin(bias2 + variance)] - 0.4) < 0.45
    assert results["bias2"][0] + results["variance"][0] < 1.2 * min(bias2 + variance)
    errors = results["ensemble/mean"] - results["ensemble/truth"]
    assert_allclose(np.mean(errors ** 2, axis=-1), [results["bias2"][0], *bias2], rtol=1e-9)


def test_the_three_penalties_of_the_book():
    setting = re.search("--set '(.*)'", (ROOT / "configs" / "bias_variance.yaml").read_text())[1]
    results = run_example("bias_variance", "--set", setting, "--set", "replicates=30")
    drawn = Drawn()
    assert [axes.get_title("left") for axes in drawn.axes("ensemble")] == [
        f"ridge, ln λ = {value}" for value in ("−2.4", "−0.31", "2.6")]
    assert_allclose(drawn.line("ensemble", "mean fit", 1)[1], results["ensemble/mean"][2])


def test_basis_functions():
    run_example("basis_functions")
    panels = {axes.get_title("left"): axes.lines for axes in Drawn().axes("basis")}
    models = {"polynomial_11": {"family": "polynomial", "degree": 11},
              "gaussian_11": {"family": "gaussian", "count": 11},
              "sigmoid_11_w0.5": {"family": "sigmoid", "count": 11, "width": 0.5}}
    for label, model in models.items():
        x = panels[label][0].get_xdata()
        assert_allclose([line.get_ydata() for line in panels[label]],
                        basis(model, x[:, None], interval=(-1, 1)).T, atol=1e-13)


def test_sequential_learning():
    every_x = run_example("sequential_learning")["ensemble/data_x"]
    for rows in 1, 2, 20:
        results = run_example("sequential_learning", "--set", f"data.generate.rows={rows}")
        phi = with_constant(every_x[:rows])
        precision = 2 * np.eye(2) + 25 * phi.T @ phi
        mean = np.linalg.solve(precision, 25 * phi.T @ results["ensemble/data_t"])
        offsets = Drawn().line("weights", "posterior").T - mean
        assert_allclose((offsets @ precision * offsets).sum(axis=1), 1)
        miss = mean - [-0.3, 0.5]
        assert miss @ precision @ miss < 9.2  # the 99% point of chi-squared


def test_one_config_draws_all_of_figure_3_7():
    results = run_example("sequential_learning")
    phi, t = with_constant(results["ensemble/data_x"]), results["ensemble/data_t"]
    grid = np.reshape(Drawn().axes("sequential"), (4, 3))
    weights = np.stack(np.meshgrid(*[np.linspace(-1, 1, 201)] * 2), axis=-1)
    each = -25 / 2 * (t - weights @ phi.T) ** 2  # every row's log likelihood
    for n, (likelihood, posterior, data) in zip((0, 1, 2, 20), grid):
        expected = {posterior: each[..., :n].sum(axis=-1) - (weights ** 2).sum(axis=-1),
                    **({likelihood: each[..., n - 1]} if n else {})}
        for axes, log_density in expected.items():
            assert_allclose(axes.images[0].get_array(), np.exp(log_density - log_density.max()),
                            atol=1e-9)
            assert_allclose(axes.lines[0].get_xydata(), [[-0.3, 0.5]])
        assert len(data.lines) == 7 and list(data.lines[-1].get_ydata()) == list(t[:n])


def test_effective_parameters():
    results = run_example("effective_parameters")
    drawn = Drawn()
    phi = with_constant(basis({"family": "gaussian", "count": 9, "width": 0.6},
                              results["ensemble/data_x"], interval=(0, 1)))
    ln_alpha, gamma = drawn.line("gamma", "γ")
    covariances = np.linalg.inv(np.exp(ln_alpha)[:, None, None] * np.eye(10) + 11.1 * phi.T @ phi)
    assert_allclose(gamma, 11.1 * np.trace(covariances @ phi.T @ phi, axis1=1, axis2=2), atol=1e-6)
    assert_allclose([line.get_ydata() for line in drawn.axes("gamma")[1].lines[:10]],
                    (11.1 * covariances @ phi.T @ results["ensemble/data_t"]).T, atol=1e-5)
    crossing = ln_alpha[np.argmax(drawn.line("gamma", "α‖m‖²")[1] > gamma)]
    assert abs(crossing - np.log(results["alpha"][0])) < ln_alpha[1] - ln_alpha[0]
    assert results["expected_loss"][0] < 1.05 * results["estimators/expected_loss"].min()


def test_predictive_band():
    points = np.linspace(0, 1, 41)
    model = {"family": "gaussian", "count": 9}
    there = with_constant(basis(model, points[:, None]))
    widths = []
    for rows in 1, 2, 4, 25:
        results = run_example("predictive_band", "--set", f"data.generate.rows={rows}")
        band = np.genfromtxt(io.StringIO(marlik("predict", results.path,
                                                write_csv({"x": points})).stdout),
                             delimiter=",", names=True)
        phi = with_constant(basis(model, results["data/x"], interval=(0, 1)))
        covariance = np.linalg.inv(2 * np.eye(10) + 11.1 * phi.T @ phi)
        assert_allclose(band["mean"], 11.1 * there @ covariance @ phi.T @ results["data/t"],
                        atol=1e-12)
        assert_allclose(band["sd"] ** 2, 1 / 11.1 + np.diag(there @ covariance @ there.T))
        widths.append(band["sd"].mean())
    assert (np.diff(widths) < 0).all()


def test_evidence_by_degree():
    results = run_example("evidence_by_degree")
    for evidence in results["log_evidence"], results["replicate_log_evidence"].mean(axis=1):
        assert evidence[0] < evidence[1] > evidence[2] < evidence[3]
        assert np.argmax(evidence) == 4 and evidence[9] < evidence[5]
    assert "may differ from that of Bishop's Figure 3.14" in Drawn().charts["evidence"].caption
    for setting in "prior.alpha=0.001", "models={family: polynomial, degree: 0..9}":
        assert run_example("evidence_by_degree", "--set", setting).attrs["best_model"] == 3


def test_cubic():
    results = run_example("cubic")
    assert results.attrs["best_model"] == 3
    assert results["selection_frequency"][3] >= 0.97
    assert np.argmin(results["expected_loss"]) == 3
