"""Models on ScaLAPACK groups give what one rank gives, and what the oracle gives."""

import re

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from bases import family, with_constant
from harness import SANITIZED, refused, run_job, write_config, write_hdf5
from trial import Trial, sine_rows

BLOCK, PANEL = 64, 1024  # as in src/stage/group_shape.h
SHAPES = {4: "2x2"} if SANITIZED else {2: "1x2", 3: "1x3", 4: "2x2"}
GRIDS = pytest.mark.parametrize("ranks", SHAPES, ids=list(SHAPES.values()))
ESTIMATORS = [{"method": "least_squares"}, {"method": "ridge", "ln_lambda": [-3, 2]},
              {"method": "lms", "passes": 2}]


def linear_rows(rows, inputs, noise=0.5):
    random = np.random.default_rng([rows, inputs])
    x = random.standard_normal((rows, inputs))
    return x, 3 + x @ (2 / np.arange(1, inputs + 1)) + noise * random.standard_normal(rows)


def grouped_trial(ranks, *arguments, **options):
    trial = Trial(*arguments, ranks=ranks, resources={"group_size": ranks}, **options)
    assert trial.results.attrs["group_size"] == ranks
    return trial


def assert_near(actual, expected, tolerance, where):
    """Within `tolerance` of the largest expected value."""
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)),
                    err_msg=where)


def assert_same_results(grouped, alone):
    """A grouped model with few rows for each weight has no held-out errors, and so lacks what the
    check and the calibration find. Otherwise its rows take the mean leverage, so those errors are
    only close."""
    assert set(grouped) == set(alone) and grouped.best == alone.best
    was_examined = ~np.isnan(grouped["beats_constant"])
    lacks_errors = np.isnan(grouped.attrs["held_out_rmse"])
    only_if_held_out = {"accuracy", "failed_check", "uneven_spread"} & set(alone["finding_code"])
    for name, expected in alone.items():
        actual = grouped[name]
        if name.startswith("finding") and lacks_errors and only_if_held_out:
            continue
        if "set" in name and name.startswith("effects/") and "failed_check" in only_if_held_out:
            continue
        if name == "finding_numbers":
            is_error = alone["finding_code"] == "accuracy"
            assert_allclose(actual[is_error, 0], expected[is_error, 0], rtol=0.01)
            actual, expected = actual[~is_error], expected[~is_error]
        if name.startswith("check_") and (was_examined == np.isnan(alone["beats_constant"])).any():
            continue  # a rival is missing
        if name == "beats_constant":
            actual, expected = actual[was_examined], expected[was_examined]
        if expected.dtype.kind != "f":
            assert_array_equal(actual, expected, err_msg=name)
        elif name.endswith(("log_evidence", "evidence_curve")):
            assert_allclose(actual, expected, rtol=1e-10, atol=1e-6, err_msg=name)
        elif name.endswith("precision_factor"):
            assert_array_equal(np.triu(actual, 1), 0)
            assert (np.diag(actual) >= 0).all() and (np.diag(expected) >= 0).all(), name
            assert_near(actual @ actual.T, expected @ expected.T, 1e-8, name)
        elif name.endswith(("weights", "covariance")):
            assert_near(actual, expected, 1e-8, name)
        else:
            assert_allclose(actual, expected, rtol=1e-7, atol=1e-10, err_msg=name)


def compare(ranks, x, t, models, **options):
    """Runs the job on one rank and on one group, and returns the second."""
    alone, grouped = Trial(x, t, models, **options), grouped_trial(ranks, x, t, models, **options)
    assert alone.results.attrs["group_size"] == 1
    assert_same_results(grouped.results, alone.results)
    fresh = grouped.x[::-1] / 2 + grouped.x / 2
    for model, label in enumerate(grouped["label"]):
        design = with_constant(grouped.phi(model, fresh))
        assert_near(design @ grouped.weights(model), design @ alone.weights(model), 1e-8, label)
    return grouped


def check_posteriors(trial, exact=False, tolerance=1e-8):
    """Fitted values and leave-one-out errors, from the oracle at the reported lambda."""
    for model, label in enumerate(trial["label"]):
        phi = trial.phi(model, exact=exact)
        problem = (phi, trial.t, trial.c, trial.ratio(model), trial.prior["intercept"])
        fitted = [(with_constant(phi) @ weights).astype(float)
                  for weights in (trial.weights(model), oracle.ridge(*problem))]
        assert_near(*fitted, tolerance, label)
        if len(trial.t) <= 40:
            assert_allclose(trial["loo_mse"][model], oracle.leave_one_out(*problem), rtol=1e-6,
                            err_msg=label)


@GRIDS
def test_sizes_around_the_blocks(ranks):
    """With M of 1 and 5, all but one rank own nothing."""
    sizes = [1, 5, BLOCK - 2, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK + 1, 3 * BLOCK + 9]
    trial = compare(ranks, *linear_rows(330, max(sizes)), [family("linear", sizes)],
                    estimators=ESTIMATORS)
    check_posteriors(trial.check_evidence())


@GRIDS
def test_more_functions_than_rows(ranks):
    rows = BLOCK + 2
    x, t = linear_rows(rows, 140, noise=2)
    trial = compare(ranks, x, t, [family("linear", [rows - 2, rows - 1, rows, 140])],
                    prior={"beta": 0.25}, estimators=ESTIMATORS)
    check_posteriors(trial.check_evidence())


@GRIDS
def test_dependent_columns(ranks):
    x, t = linear_rows(150, 90)
    x[:, 1], x[:, 70], x[:, 89] = x[:, 0], x[:, 3] - 2 * x[:, 66], -x[:, 0]
    trial = compare(ranks, x, t, [family("linear", [2, 90])], estimators=ESTIMATORS)
    weights = trial.check_evidence()["estimators/weights"][1, 0]
    assert_allclose(weights[[2, 90]], [weights[1], -weights[1]], rtol=1e-9)
    phi = trial.phi(1)
    assert_near(weights[1:], np.linalg.lstsq(phi, t - t.mean(), rcond=1e-10)[0], 1e-9, "least norm")


@pytest.mark.parametrize("ranks, prior", [
    (2, {"intercept": "shared"}), (4, {"intercept": "none"}), (3, {"alpha": 2.5}),
    (4, {"intercept": "shared", "alpha": 0.5, "beta": 9}), (2, {"intercept": "none", "beta": 4})])
def test_priors_with_row_weights_and_replicates(ranks, prior):
    x, t = sine_rows(120, noise=0.3, inputs=2)
    c = np.random.default_rng(1).uniform(0.2, 3, len(t))
    trial = compare(ranks, x, t, [family("legendre", [0, 3]), family("gaussian", 33, width=0.5)],
                    c=c, prior=prior, replicates=4, estimators=ESTIMATORS[1:])
    trial.check_evidence().check_out_of_bag()


def test_rows_of_several_panels():
    x, t = sine_rows(2 * PANEL + 300, noise=0.2, inputs=2)
    trial = compare(4, x, t, [family("legendre", [2, 10])], replicates=2, estimators=ESTIMATORS)
    check_posteriors(trial.check_evidence())


def test_generated_replicates_and_a_sweep_of_several_batches():
    config = {"data": {"generate": {"function": "friedman", "rows": 90, "noise": 1}},
              "models": [family("legendre", [1, 2])], "replicates": 3,
              "estimators": [{"method": "ridge", "ln_lambda": {"from": -4, "to": 4, "count": 70}}]}
    assert_same_results(run_job({**config, "resources": {"group_size": 2}}, ranks=2),
                        run_job(config))


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_no_signal(intercept):
    x = np.linspace(-1, 1, 30)
    t = np.resize([1.1, -0.9], 30)
    trial = compare(2, x, t, [family("legendre", [0, 2])], prior={"intercept": intercept})
    assert set(trial["status"]) == {"no_signal"}
    check_posteriors(trial.check_evidence())


def test_the_simplest_exact_fit_wins():
    x = np.linspace(-2, 3, 200)
    trial = grouped_trial(4, x, x ** 3 - x, [family("legendre", [2, 3, 4, 70])])
    assert trial.results.best == "legendre_3"
    assert list(trial["status"]) == ["ok"] + 3 * ["exact_fit"]
    assert np.all(trial["loo_mse"][1:3] < 1e-25)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_almost_no_rows(rows):
    x, t = linear_rows(rows, 4)
    trial = compare(4, x, t, [family("linear", [1, 4], raw=True)],
                    prior={"intercept": "none", "alpha": 1, "beta": 1}, estimators=ESTIMATORS)
    trial.check_evidence()


@pytest.mark.parametrize("ranks", [3, 4])
def test_leave_one_out_when_every_leverage_is_nearly_one(ranks):
    """More such rows than one pass takes. In the dual form 1 - leverage needs no subtraction."""
    x, t = linear_rows(270, 300)
    trial = grouped_trial(ranks, x, t, [family("linear", 300, raw=True)],
                          prior={"intercept": "none", "alpha": 1, "beta": 1e13})
    inverse = np.linalg.inv(x @ x.T + 1e-13 * np.eye(len(t)))
    assert_allclose(trial["loo_mse"][0], np.mean((inverse @ t / np.diag(inverse)) ** 2), rtol=1e-8)


def test_leave_one_out_of_a_row_that_has_a_column_to_itself():
    x, t = linear_rows(30, 4)
    x[:, 3] = 1e4 * (np.arange(30) == 17)
    c = np.linspace(0.5, 2, 30)
    check_posteriors(grouped_trial(2, x, t, [family("linear", 4, raw=True)], c=c))


def test_raw_powers_of_large_inputs():
    u, t = sine_rows(120, noise=0.1)
    trial = grouped_trial(2, 1000 * u, t, [family("polynomial", [3, 9], raw=True)],
                          estimators=ESTIMATORS[:1])
    check_posteriors(trial.check_evidence(exact=True), exact=True)
    best = oracle.ridge(trial.phi(1, exact=True), t, trial.c, 0)
    assert_allclose(trial["estimators/weights"][1, 0], best.astype(float), rtol=1e-6)


@pytest.mark.parametrize("ranks, rows", [(3, 400), (4, 400), (2, 100)])
def test_many_columns_of_unlike_sizes(ranks, rows):
    """Clusters of like columns are what ordering by size does not cure."""
    x, t = linear_rows(rows, 150)
    x *= np.resize([1, 1e14, 1e7], 150)
    trial = compare(ranks, x, t, [family("linear", 150, raw=True)], prior={"alpha": 1, "beta": 4})
    check_posteriors(trial)


def test_least_norm_with_dependent_columns_of_unlike_sizes():
    x, t = linear_rows(100, 70)
    x *= np.resize([1, 1e6, 1e-3], 70)
    x[:, 67], x[:, 5] = 3 * x[:, 1], 1e3 * x[:, 2]
    trial = compare(3, x, t, [family("linear", 70, raw=True)], estimators=ESTIMATORS[:1])
    weights = trial["estimators/weights"][0, 0, 1:]
    assert_allclose(weights[[67, 5]], [3 * weights[1], 1e3 * weights[2]], rtol=1e-6)


def few_level_rows(rows, noise):
    random = np.random.default_rng(rows)
    x = random.integers(0, 4, (rows, 2)).astype(float)
    return x, np.sin(x).sum(axis=1) + noise * random.standard_normal(rows)


@pytest.mark.parametrize("ranks, intercept, noise", [(2, "flat", 1e-3), (3, "shared", 0.3),
                                                     (4, "none", 1e-3)])
def test_inputs_of_few_levels(ranks, intercept, noise):
    """Of up to 90 columns, at most 16 are independent; rounding must not stand in for the rest."""
    models = [family("legendre", [3, 12]), family("gaussian", [6, 40]),
              family("polynomial", 6, raw=True)]
    trial = compare(ranks, *few_level_rows(100, noise), models, prior={"intercept": intercept},
                    replicates=2)
    assert "exact_fit" not in trial.check_evidence()["status"]
    assert trial["gamma"].max() <= 16


@pytest.mark.parametrize("ranks", [2, 3])
def test_rounding_in_a_large_dependent_column_is_no_signal(ranks):
    x, t = linear_rows(20, 6)
    x[:, 4] = 2.0 ** 60 * x[:, 0]
    x[:, 5] = -2 * x[:, 4]
    for trial in (Trial(x, t, [family("linear", [5, 6], raw=True)]),
                  grouped_trial(ranks, x, t, [family("linear", [5, 6], raw=True)])):
        trial.check_evidence(exact=True)


@pytest.mark.parametrize("ranks, intercept", [(2, "flat"), (3, "shared"), (4, "none")])
def test_an_exact_fit_with_more_weights_than_rows(ranks, intercept):
    """With no noise, the posterior is the prior on the weights that interpolate. Its factor is
    resolved to about 1e-7."""
    x = np.linspace(0, 1, 9)
    problem = x, np.sin(2 * np.pi * x), [family("gaussian", 12), family("gaussian", 70, width=7)]
    alone = Trial(*problem, prior={"intercept": intercept})
    trial = grouped_trial(ranks, *problem, prior={"intercept": intercept})
    assert set(trial["status"]) == {"exact_fit"}
    assert_allclose(trial["log_evidence"], alone["log_evidence"], rtol=0, atol=1e-6)
    assert_allclose(trial["loo_mse"], alone["loo_mse"], rtol=1e-6)
    first = int(intercept == "none")
    for model, label in enumerate(trial["label"]):
        design, weights = with_constant(trial.phi(model))[:, first:], trial.weights(model)[first:]
        free = scipy.linalg.null_space(design)
        penalised = free[int(intercept == "flat"):]
        assert_near(design @ weights, trial.t, 1e-12, label)
        assert_near(trial.weights(model), alone.weights(model), 1e-8, label)
        assert_allclose(weights[-len(penalised):] @ penalised, 0, atol=1e-10, err_msg=label)
        covariance = free @ np.linalg.solve(trial["alpha"][model] * penalised.T @ penalised, free.T)
        assert_near(trial[f"posterior/{label}/covariance"][first:, first:], covariance, 1e-6, label)


@pytest.mark.parametrize("ranks, raw", [(2, True), (4, False)])
def test_an_exact_fit_by_dependent_columns(ranks, raw):
    u = np.random.default_rng(0).normal(size=(25, 2))
    x, t = u @ [[1, -1, 3000, 0], [0, 0, 0, 1]], u @ [2, 1]
    trial = grouped_trial(ranks, x, t, [family("linear", 4, raw=raw)])
    assert trial["status"][0] == "exact_fit"
    assert_allclose(with_constant(trial.phi(0)) @ trial.weights(0), t, rtol=0, atol=1e-12)
    assert trial["loo_mse"][0] < 1e-24


def test_groups_side_by_side_with_a_rank_left_over_and_chunked_messages():
    x, t = sine_rows(90, noise=0.3, inputs=2)
    config = {"data": {"file": write_hdf5({"x": x, "t": t}), "target": "/t", "inputs": ["/x"],
                       "test": write_hdf5({"x": x[:20] + 0.01, "t": t[:20]}, "test.h5")},
              "models": [family("legendre", [1, 3]), family("gaussian", [5, 35], width=0.5)],
              "replicates": 3, "output": {"keep_models": "all"}}
    grouped = run_job({**config, "resources": {"group_size": 2}}, ranks=5,
                      env={"MARLIK_MESSAGE_BYTES": 4001})
    assert "2 groups of 2 ranks" in grouped.process.stderr
    assert_same_results(grouped, run_job(config))


def test_a_model_too_large_for_a_rank_goes_to_a_group_and_the_rest_stay():
    x, t = sine_rows(40, noise=0.3, inputs=2)
    config = {"data": {"file": write_hdf5({"x": x, "t": t}), "target": "/t", "inputs": ["/x"]},
              "models": [family("legendre", [2, 5]), family("gaussian", 600, width=40)],
              "replicates": 0}
    message = refused("plan", write_config(config), "--ranks", 2, "--set", "resources.memory=1M")
    needed = re.search(r"needs (\S+) MB", message)[1]
    grouped = run_job(config, "--set", f"resources.memory={needed}MB", ranks=2)
    assert grouped.attrs["group_size"] == 2
    assert "M of 1200 or more" in grouped.process.stderr
    assert "300 on a group of ranks" in refused("effects", grouped.path)
    alone = run_job({**config, "effects": False})
    assert_same_results(grouped, alone)
    for name in "log_evidence", "loo_mse":
        assert_array_equal(grouped[name][:2], alone[name][:2])
