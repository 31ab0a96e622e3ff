"""Bias, variance, expected loss and selection frequency, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from bases import basis, expand, family, with_constant
from harness import run_job, write_hdf5
from trial import Trial, check_fit, sine_rows

MODELS = [family("polynomial", [0, 3, 6]), family("gaussian", 9), family("linear", 1)]
SINE = {"function": "sine", "rows": 25, "noise": 0.3}


@pytest.mark.parametrize("replicates", [13, 50], ids=["row by row", "condensed"])
@pytest.mark.parametrize("weighted", [False, True])
def test_test_rows_take_the_place_of_those_out_of_bag(weighted, replicates):
    x, t = sine_rows(700, noise=0.3)
    x[-1] = 1.1  # outside the training range
    c = np.random.default_rng(0).uniform(0.2, 5, 700) if weighted else np.ones(700)
    test = write_hdf5({"x": x[60:], "t": t[60:], "c": c[60:]}, "test.h5")
    trial = Trial(x[:60], t[:60], MODELS, c[:60] if weighted else None, replicates=replicates,
                  data={"test": test})
    for model in range(len(trial.models)):
        y = trial.replicate_predictions(model, x[60:])
        trial.check_loss(model, oracle.held_out_terms(y, t[60:], c[60:], np.ones(y.shape, bool)))


@pytest.mark.parametrize("noise", [0.3, 1e-4])
def test_condensed_test_rows_of_ill_conditioned_bases(noise):
    x, t = sine_rows(300, noise=noise)
    test = write_hdf5({"x": x[60:], "t": t[60:]}, "test.h5")
    models = [family("polynomial", 18), family("gaussian", 18, width=4), family("sigmoid", 18)]
    trial = Trial(x[:60], t[:60], models, replicates=80, data={"test": test})
    for model in range(len(trial.models)):
        y = trial.replicate_predictions(model, x[60:])
        trial.check_loss(model,
                         oracle.held_out_terms(y, t[60:], np.ones(240), np.ones(y.shape, bool)))


def test_a_test_row_that_overflows_one_degree_leaves_the_others():
    x, t = sine_rows(160, noise=0.3)
    x[-1] = 1e60
    test = write_hdf5({"x": x[60:], "t": t[60:]}, "test.h5")
    alone, nested = (Trial(x[:60], t[:60], [family("polynomial", degrees)], replicates=50,
                           data={"test": test}) for degrees in ([1], [1, 6]))
    assert np.isfinite(alone["expected_loss"][0]) and not np.isfinite(nested["expected_loss"][1])
    assert_allclose(nested["expected_loss"][0], alone["expected_loss"][0], rtol=1e-9)


def test_many_replicates_out_of_bag():
    trial = Trial(*sine_rows(40, noise=0.3), MODELS[:1], replicates=700).check_out_of_bag()
    assert (trial["data/counts"].sum(axis=1) == 40).all()
    winners = [oracle.best_model(column, trial["n_basis"])
               for column in trial["replicate_log_evidence"].T]
    assert_allclose(trial["selection_frequency"], np.bincount(winners, minlength=3) / 700)


def test_variance_survives_a_large_offset_in_the_target():
    x, t = sine_rows(100, noise=1e-2)
    near, far = (Trial(x, t + offset, MODELS, replicates=20) for offset in (0, 1e6))
    for name in "variance", "bias2_plus_noise", "expected_loss_se":
        assert_allclose(far[name], near[name], rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("generate, truth, prior", [
    (SINE, lambda x: np.sin(2 * np.pi * x), {"intercept": "flat"}),
    ({**SINE, "rows": 7}, lambda x: np.sin(2 * np.pi * x), {"intercept": "none", "beta": 11.1}),
    ({"function": "polynomial", "coefficients": [1, -25, 0, 1], "range": [-5, 5], "rows": 300,
      "noise": 1e-3, "spacing": "even"}, lambda x: 1 - 25 * x + x ** 3, {"intercept": "shared"}),
], ids=["sine", "seven rows", "cubic"])
@pytest.mark.parametrize("replicates", [19, 50], ids=["row by row", "condensed"])
def test_generated_data(generate, truth, prior, replicates):
    results = run_job({"data": {"generate": generate}, "models": MODELS, "prior": prior,
                       "replicates": replicates, "output": {"keep_data": True}})
    interval = generate.get("range", [0, 1])
    points = np.linspace(*interval, 1000)
    for index, model in enumerate(expand(MODELS)):
        def phi(x):
            return basis(model, x, results["data/x"], interval)
        check_fit(oracle.Evidence(phi(results["data/x"]), results["data/t"], prior=prior), results,
                  "", index, 1e-6, model)
        weights = []
        for r, (x, t) in enumerate(zip(results["data/replicate_x"], results["data/replicate_t"])):
            check_fit(oracle.Evidence(phi(x), t, prior=prior), results, "replicate_", (index, r),
                      1e-6, model)
            ratio = results["replicate_alpha"][index, r] / results["replicate_beta"][index, r]
            weights.append(oracle.ridge(phi(x), t, np.ones(len(t)), ratio, prior["intercept"]))
        y = weights @ with_constant(phi(points[:, None])).T
        terms = [np.mean((y.mean(axis=0) - truth(points)) ** 2), y.var(axis=0).mean(),
                 generate["noise"] ** 2]
        names = "bias2", "variance", "noise", "expected_loss"
        assert_allclose([results[name][index] for name in names], [*terms, sum(terms)], rtol=1e-6)
        losses = np.mean((y - truth(points)) ** 2, axis=1)
        assert_allclose(results["expected_loss_se"][index],
                        losses.std(ddof=1) / np.sqrt(replicates), rtol=1e-6,
                        atol=1e-14 * losses.mean())


@pytest.mark.rate
@pytest.mark.parametrize("source", ["out of bag", "test rows"])
def test_the_standard_error_matches_the_spread_over_seeds(source):
    """Sixteen seeds know a standard deviation to about 18%."""
    x, t = sine_rows(160, noise=0.3)
    test = {"test": write_hdf5({"x": x[80:], "t": t[80:]}, "test.h5")}
    trials = [Trial(x[:80], t[:80], MODELS, replicates=150, seed=seed,
                    data=test if source == "test rows" else {}) for seed in range(16)]
    spread = np.std([trial["expected_loss"] for trial in trials], axis=0, ddof=1)
    stated = np.sqrt(np.mean([trial["expected_loss_se"] ** 2 for trial in trials], axis=0))
    assert (abs(np.log(stated / spread)) < 3 * 0.18).all(), stated / spread


def test_a_tie_goes_to_the_smaller_model_and_then_to_the_earlier():
    """Degree 1 is the same model in both families, and without signal all are the constant."""
    random = np.random.default_rng(3)
    x = random.random(30)
    trial = Trial(x, 0.6 * x + random.normal(size=30),
                  [family("legendre", 1), family("polynomial", [1, 0])], replicates=100)
    silent = np.isposinf(trial["replicate_alpha"][0]).mean()
    assert 0.1 < silent < 0.9
    assert_allclose(trial["selection_frequency"], [1 - silent, 0, silent])


def test_a_replicate_depends_only_on_the_seed_and_its_number():
    x, t = sine_rows(300, noise=0.3)
    few, many = Trial(x, t, MODELS[:1], replicates=5), Trial(x, t, MODELS, replicates=40)
    assert_array_equal(few["data/counts"], many["data/counts"][:5])
    assert len(np.unique(many["data/counts"], axis=0)) == 40
    other = Trial(x, t, MODELS[:1], replicates=5, seed=2)
    assert (other["data/counts"] != few["data/counts"]).any()
