"""Seeded problems of every kind: each fit is at the maximum that a dense scan finds, and all else
that is reported belongs to that maximum."""

import itertools

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import oracle
from bases import basis, expand, family, with_constant
from harness import run_job
from trial import Trial, check_fit, seeds, sine_rows

INTERCEPTS = ["flat", "shared", "none"]
FIXED = [(), ("alpha",), ("beta",), ("alpha", "beta")]


def random_trial(random, intercept, fixed):
    rows, inputs = random.choice([8, 12, 25, 70]), random.choice([1, 1, 2])
    noise, signal, unit = 10 ** random.uniform([-3, -1, -2], [0, 0.5, 2])
    x, truth = sine_rows(rows, 0, inputs, seed=random.integers(1 << 30))
    c = 10 ** random.uniform(-1, 1, rows) if random.random() < 0.5 else None
    t = unit * (signal * truth + random.choice([0, 3]) + noise * random.normal(size=rows))
    guesses = {"alpha": (signal * unit) ** -2, "beta": (noise * unit) ** -2}
    prior = {name: guesses[name] * 10 ** random.uniform(-2, 2) for name in fixed}
    models = [family("polynomial", [0, 1, 3, 6], raw=True), family("legendre", [2, 5]),
              family("gaussian", [3, 14], width=[0.5, 2]), family("sigmoid", 6),
              family("gaussian", 4, layout="tensor", width=1.5), family("linear", inputs)]
    return Trial(x, t, models, c, {"intercept": intercept, **prior}, replicates=3,
                 seed=random.integers(1 << 30))


@pytest.mark.parametrize("kind, seed", sorted({*itertools.product(range(12), seeds(1)), (11, 2)}))
def test_random_problems(kind, seed):
    intercept, fixed = list(itertools.product(INTERCEPTS, FIXED))[kind]
    trial = random_trial(np.random.default_rng([kind, seed]), intercept, fixed).check_evidence()
    assert_allclose(trial["probability"], scipy.special.softmax(trial["log_evidence"]), rtol=1e-9,
                    atol=1e-300)
    assert trial.results.attrs["best_model"] == oracle.best_model(trial["log_evidence"],
                                                                  trial["n_basis"])
    scale = np.abs(trial.t).max()
    for model, label in enumerate(trial["label"]):
        phi = trial.phi(model)
        assert trial["n_basis"][model] == phi.shape[1]
        weights = oracle.ridge(trial.phi(model, exact=trial.ratio(model) < 1e-14), trial.t, trial.c,
                               trial.ratio(model), intercept).astype(float)
        errors = trial.t - with_constant(phi) @ weights
        assert_allclose(trial["train_mse"][model] ** 0.5,
                        np.average(errors ** 2, weights=trial.c) ** 0.5, rtol=1e-7,
                        atol=1e-9 * scale, err_msg=label)
        if "layout" not in trial.models[model]:  # the order of a tensor's terms is not fixed
            assert_allclose(trial.weights(model), weights, rtol=0,
                            atol=1e-6 * np.abs(weights).max(), err_msg=label)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("intercept", ["flat", "shared"])
def test_raw_polynomials_with_several_maxima(intercept, seed):
    """On these, iterating the re-estimation equations often stops at the wrong maximum."""
    models, prior = [family("polynomial", range(1, 10), raw=True)], {"intercept": intercept}
    results = run_job({"data": {"generate": {"function": "sine", "rows": 25, "noise": 0.3}},
                       "models": models, "prior": prior, "replicates": 30, "seed": seed,
                       "output": {"keep_data": True}})
    for r, (x, t) in enumerate(zip(results["data/replicate_x"], results["data/replicate_t"])):
        for index, model in enumerate(expand(models)):
            check_fit(oracle.Evidence(basis(model, x), t, prior=prior), results,
                      "replicate_", (index, r), 1e-6, f"{model}, replicate {r}")


@pytest.mark.parametrize("seed", seeds(3))
def test_columns_whose_scales_give_many_maxima(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(40, 10))
    t = x @ random.normal(size=10) * 0.7 + random.normal(size=40)
    Trial(x * 10 ** random.uniform(-3, 3, 10), t, [family("linear", range(1, 11), raw=True)],
          replicates=8, seed=seed).check_evidence()


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_re_estimation_equations_hold_at_an_interior_maximum(intercept):
    x, t = sine_rows(50, noise=0.2)
    c = np.random.default_rng(1).uniform(0.5, 4, 50)
    trial = Trial(x, t, [family("polynomial", [3, 8]), family("gaussian", [6, 70], width=3)], c,
                  {"intercept": intercept})
    assert set(trial["status"]) == {"ok"}
    for model, gamma in enumerate(trial["gamma"]):
        penalised = trial.weights(model)[intercept != "shared":]
        assert_allclose(trial["alpha"][model], gamma / (penalised @ penalised), rtol=1e-6)
        assert_allclose(1 / trial["beta"][model],
                        trial["train_mse"][model] * c.sum() / (50 - (intercept == "flat") - gamma),
                        rtol=1e-6)


@pytest.mark.parametrize("seed", seeds(1))
def test_pure_noise_often_has_no_signal(seed):
    random = np.random.default_rng(seed)
    trial = Trial(random.random((30, 12)), random.normal(size=30),
                  [family("linear", range(1, 13)), family("polynomial", 0)], replicates=5)
    trial.check_evidence()
    silent = trial["status"] == "no_signal"
    assert silent[-1] and (silent == np.isposinf(trial["alpha"])).all()
    assert not trial["gamma"][silent].any()
    assert_allclose(trial["log_evidence"][silent], trial["log_evidence"][-1], rtol=1e-13)
    assert (trial["log_evidence"][~silent] > trial["log_evidence"][-1]).all()


def test_an_interpolating_model_can_have_its_maximum_at_no_noise():
    x = np.linspace(0, 1, 9)
    trial = Trial(x, np.sin(2 * np.pi * x), [family("gaussian", 12)]).check_evidence(exact=True)
    assert trial["status"][0] == "exact_fit"
    assert trial["train_mse"][0] < 1e-26


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_covariance_and_evidence_curve(intercept):
    x, t = sine_rows(20, noise=0.2)
    c = np.random.default_rng(2).uniform(0.5, 4, 20)
    trial = Trial(x, t, [family("legendre", 5), family("gaussian", 30, width=3)], c,
                  {"intercept": intercept})
    for model, label in enumerate(trial["label"]):
        alpha, beta, first = trial["alpha"][model], trial["beta"][model], int(intercept == "none")
        phi = with_constant(trial.phi(model))
        precision = beta * (phi.T * c) @ phi + alpha * np.eye(phi.shape[1])
        precision[0, 0] -= alpha * (intercept == "flat")
        expected = np.pad(np.linalg.inv(precision[first:, first:]), (first, 0))
        assert_allclose(trial[f"posterior/{label}/covariance"], expected, rtol=0,
                        atol=1e-9 * expected.max())
        evidence = oracle.Evidence(trial.phi(model), t, c, trial.prior)
        assert_allclose(trial[f"posterior/{label}/evidence_curve"],
                        evidence.at(np.exp(trial[f"posterior/{label}/ln_alpha"]), beta), rtol=1e-9)
