"""Evidence with known answers: reference values, the textbook, and faults seen in other tools."""

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from numpy.testing import assert_allclose

import oracle
from bases import basis, family, with_constant
from harness import run_job, shared_data
from trial import Trial, sine_rows

# model: log evidence, alpha, beta, gamma
REFERENCE = {
    ("mcycle.csv", "accel"): {
        ("polynomial", 5): (-670.025509, 5.0577e-6, 8.67898e-4, 4.90309),
        ("legendre", 12): (-622.152663, 7.21089e-3, 1.94798e-3, 11.51839),
        ("gaussian", 12): (-618.484781, 2.26384e-4, 1.96697e-3, 8.61765),
        ("sigmoid", 12): (-631.761435, 4.97754e-7, 1.92054e-3, 8.61764),
    },
    ("concrete.csv", "strength"): {
        ("linear", 8): (-3895.073094, 0.025087, 9.24547e-3, 7.89114),
        ("legendre", 3): (-3422.992751, 0.32676, 0.031423, 97.56959),
        ("gaussian", 8): (-3398.033947, 6.65837e-4, 0.0325283, 56.44210),
    },
}


@pytest.mark.parametrize("file, target", REFERENCE)
def test_reference_values(file, target):
    table = REFERENCE[file, target]
    results = run_job({"data": {"file": shared_data(f"real/{file}"), "target": target},
                       "models": [family(*model) for model in table], "replicates": 0}, ranks=2)
    log_evidence, alpha, beta, gamma = np.transpose(list(table.values()))
    assert_allclose(results["log_evidence"], log_evidence, rtol=0, atol=1e-6)
    assert_allclose(results["alpha"], alpha, rtol=2e-5)
    assert_allclose(results["beta"], beta, rtol=2e-5)
    assert_allclose(results["gamma"], gamma, rtol=0, atol=1e-5)


def ten_points(raw, **config):
    x, t = np.loadtxt(shared_data("prml/curvefitting.txt"))
    return Trial(x, t, [family("polynomial", range(10), raw=raw)], **config)


def test_ten_points_choose_the_cubic():
    trial = ten_points(raw=False)
    assert_allclose(trial["log_evidence"][:5], [-10.0105, -8.8872, -9.2338, -7.4036, -8.2717],
                    rtol=0, atol=5e-5)
    assert trial.results.attrs["best_model"] == 3


def test_ten_points_at_the_precisions_of_figure_3_14():
    trial = ten_points(raw=True, prior={"intercept": "shared", "alpha": 0.005, "beta": 11.1})
    assert_allclose(trial["log_evidence"][:5], [-23.1027, -17.8842, -20.3088, -13.9341, -13.7129],
                    rtol=0, atol=5e-5)


def test_a_local_maximum_does_not_hold_the_search():
    trial = ten_points(raw=True, prior={"intercept": "shared"})
    cubic = oracle.Evidence(trial.phi(3), trial.t, prior=trial.prior)
    curve = cubic.profile(np.arange(-20, 5, 0.01))
    assert_allclose(curve[scipy.signal.argrelmax(curve)], [-13.789], rtol=0, atol=5e-4)
    assert_allclose(trial["log_evidence"], -9.7567, rtol=0, atol=5e-5)
    assert set(trial["status"]) == {"no_signal"}
    assert np.isposinf(trial["alpha"]).all() and not trial["gamma"].any()
    assert trial.results.attrs["best_model"] == 0


@pytest.mark.parametrize("rows", [1000, 100_000])
def test_the_simplest_exact_model_wins(rows):
    x = np.random.default_rng(rows).uniform(-2, 3, rows)
    t = x ** 3 - 2 * x + 1
    trial = Trial(x, t, [family("legendre", range(1, 9))], replicates=4)
    assert list(trial["status"]) == ["ok"] * 2 + ["exact_fit"] * 6
    assert trial.results.best == "legendre_3"
    assert trial["selection_frequency"][2] == 1
    floor = 8 * np.sqrt(rows) * np.finfo(float).eps * np.sqrt(np.mean(t ** 2))
    assert_allclose(trial["beta"][2:] ** -0.5, floor, rtol=1e-9)


def test_a_copied_row_leaves_the_noise_near_the_truth():
    x, t = sine_rows(20, noise=0.3)
    trial = Trial(x[[*range(20), 7]], t[[*range(20), 7]],
                  [family("polynomial", range(6)), family("gaussian", 24)],
                  data={"duplicates": "auto"})
    assert 0.15 < trial["beta"][trial.results.attrs["best_model"]] ** -0.5 < 0.45
    merged = oracle.Evidence(basis(trial.models[-1], x), t, 1.0 + (np.arange(20) == 7))
    assert_allclose(trial["log_evidence"][-1], merged.maximum().log_evidence, rtol=0, atol=1e-6)


def test_bootstrap_beta_is_on_the_scale_of_the_full_fit():
    trial = Trial(*sine_rows(2000, noise=0.3), [family("legendre", 7)], replicates=50)
    assert_allclose(np.median(trial["replicate_beta"]), trial["beta"], rtol=0.1)


def test_evidence_is_the_marginal_density_of_the_targets():
    trial = Trial(*sine_rows(30, noise=0.2), [family("polynomial", 4), family("gaussian", [5, 40])],
                  prior={"intercept": "shared"})
    for model, (alpha, beta) in enumerate(zip(trial["alpha"], trial["beta"])):
        phi = with_constant(trial.phi(model))
        density = scipy.stats.multivariate_normal(cov=np.eye(30) / beta + phi @ phi.T / alpha)
        assert_allclose(trial["log_evidence"][model], density.logpdf(trial.t), rtol=0, atol=1e-9)


@pytest.mark.parametrize("constant", [7, 0, -1e-30, 0.1])
def test_a_constant_target_is_predicted(constant):
    trial = Trial(np.linspace(0, 1, 20), np.full(20, constant),
                  [family("polynomial", range(4)), family("gaussian", [5, 30])], replicates=10)
    assert set(trial["status"]) == {"no_signal"}
    assert trial.results.best == "polynomial_0"
    assert trial["selection_frequency"][0] == 1
    floor = np.finfo(float).eps * max(abs(constant), 8 * np.sqrt(20))
    assert_allclose(trial["beta"] ** -0.5, floor, rtol=1e-9)
    for name in "log_evidence", "probability", "loo_mse", "expected_loss", "replicate_log_evidence":
        assert np.isfinite(trial[name]).all(), name
    for model in range(6):
        assert_allclose(trial.weights(model)[0], constant, rtol=1e-14)
        assert not trial.weights(model)[1:].any()


def test_covariance_with_more_functions_than_rows():
    trial = Trial([[1, 1]], [1], [family("linear", 2, raw=True)],
                  prior={"intercept": "none", "alpha": 1, "beta": 1})
    covariance = trial[f"posterior/{trial.results.best}/covariance"]
    assert_allclose(covariance, np.array([[0, 0, 0], [0, 2, -1], [0, -1, 2]]) / 3, atol=1e-15)
    assert_allclose(trial["log_evidence"], scipy.stats.norm(0, np.sqrt(3)).logpdf(1), rtol=1e-14)


def test_a_column_given_twice_shares_its_weight():
    x, t = sine_rows(40, noise=0.1, inputs=2)
    trial = Trial(x[:, [0, 1, 0]], t, [family("linear", [1, 2, 3])], replicates=10)
    trial.check_evidence().check_out_of_bag()
    assert_allclose(trial.weights(2)[1], trial.weights(2)[3], rtol=1e-10)
    assert_allclose(trial["probability"].sum(), 1, rtol=1e-14)


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_an_exact_fit_by_dependent_columns(intercept):
    u = np.random.default_rng(0).normal(size=25)
    trial = Trial(np.outer(u, [1, -1, 3]), 2 * u, [family("linear", 3, raw=True)],
                  prior={"intercept": intercept})
    assert trial["status"][0] == "exact_fit"
    assert_allclose(with_constant(trial.x) @ trial.weights(0), trial.t, rtol=0, atol=1e-13)


def test_repeated_inputs_are_no_perfect_fit():
    trial = Trial([0, 0, 1, 1], [0, 2, 1, 3], [family("polynomial", 5)]).check_evidence(exact=True)
    assert trial["status"][0] != "exact_fit"
    assert trial["train_mse"][0] >= 1
