"""Tuned models keep the promises of plain ones: invariance, the same bits, and always an answer."""

import re
from pathlib import Path
from signal import SIGKILL

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import Results, assert_identical, marlik, refused, run_job, write_config, write_csv
from injection import OUTPUT, inject, tasks_found
from predictions import fit, predict

MODELS = [{"family": "legendre", "degree": [3, 7], "shrinkage": ["uniform", "relevance", "sparse"]},
          {"family": "gp", "form": ["radial", "product", "two_scale"], "smoothness": 2.5}]
KEEP_ALL = {"keep_models": "all"}
ROWS = 60  # between the two sizes of basis, so both routes are taken
STATUSES = {"ok", "no_signal", "exact_fit", "not_converged"}


def rows(count=ROWS, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    a, b, c = random.random((3, count))
    return {"a": a, "b": b, "z": c, "t": np.sin(5 * a) + a * b + noise * random.normal(size=count)}


def means(results, columns):
    return np.array([predict(results.path, columns, "--model", label)["mean"]
                     for label in ("average", *results["label"])])


CHANGES = {
    "units of the target": (lambda table: {**table, "t": -1e6 * table["t"]}, -1e6, 0),
    "tiny units": (lambda table: {**table, "t": 1e-30 * table["t"]}, 1e-30, 0),
    "origin of the target": (lambda table: {**table, "t": table["t"] + 1e5}, 1, 1e5),
    "units and origin of the inputs": (
        lambda table: {**table, "a": 1e6 * table["a"] + 1e9, "b": -1e-6 * table["b"]}, 1, 0),
    "order of the columns": (lambda table: dict(reversed(table.items())), 1, 0)}


def test_invariance():
    plain = fit(rows(), MODELS, "plain", output=KEEP_ALL)
    for change, unit, origin in CHANGES.values():
        assert_same_fits(plain, change, unit, origin)


def assert_same_fits(plain, change, unit, origin):
    changed = fit(change(rows()), MODELS, output=KEEP_ALL)
    assert changed.best == plain.best
    assert_allclose(changed["log_evidence"] + (ROWS - 1) * np.log(abs(unit)), plain["log_evidence"],
                    rtol=0, atol=1e-5)
    for variable in "loo_mse", "cv_mse":
        assert_allclose(changed[variable], unit ** 2 * plain[variable], rtol=1e-4, err_msg=variable)
    new = rows(10, seed=1)
    assert_allclose((means(changed, change(new)) - origin) / unit, means(plain, new), atol=1e-5)


def test_order_of_the_rows():
    plain = fit(rows(), MODELS, "plain", folds=0)
    turned = fit({name: column[::-1] for name, column in rows().items()}, MODELS, folds=0)
    assert_allclose(turned["log_evidence"], plain["log_evidence"], rtol=0, atol=1e-5)


def exact_job():
    return {"data": {"file": write_csv(rows()), "target": "t"}, "models": MODELS, "replicates": 9,
            "folds": 4, "output": KEEP_ALL}


def streamed_job():
    """Theta is tuned from a factor, and on a sample for the centres."""
    return {"data": {"file": write_csv(rows(5000)), "target": "t"}, "replicates": 3, "folds": 2,
            "models": [{"family": "legendre", "degree": 5, "shrinkage": ["relevance", "sparse"]},
                       {"family": "gp", "form": "radial", "centres": 40}], "output": KEEP_ALL}


def assert_same_job(first, second):
    assert_identical(first, second)
    new = write_csv(rows(10, seed=1), "new.csv")
    one, other = (marlik("predict", each.path, new, "--model", first["label"][-1], "--draws", 2)
                  for each in (first, second))
    assert one.stdout == other.stdout


@pytest.mark.parametrize("make", [exact_job, streamed_job])
def test_any_number_of_ranks_gives_the_same_bits(make):
    config = make()
    alone = run_job(config, name="alone")
    assert np.isfinite([alone["cv_mse"], alone["expected_loss"]]).all()
    for ranks in 1, 2, 3, 7:
        assert_same_job(alone, run_job(config, ranks=ranks))


def test_kills_throughout_the_job_change_no_bit():
    config = exact_job()
    job = ("run", write_config(config), "-o", OUTPUT, "--set", "resources.checkpoint_every=1e-6")
    found = []
    while (process := marlik(*job, code=None, env=inject(SIGKILL, 6, task_ms=10))).returncode:
        assert process.returncode == -SIGKILL and len(found) < 200, process.stderr
        found.append(tasks_found(process))
    assert len(found) >= 3 and found == sorted(found)
    assert_same_job(run_job(config, name="whole"), Results(OUTPUT))


@pytest.mark.rate
def test_held_out_errors_on_pure_noise_are_no_less_than_the_noise():
    """With theta held at the full fit's, they would be about 0.85."""
    losses = []
    for seed in range(10):
        *x, t = np.random.default_rng(seed).standard_normal((16, 60))
        results = fit({**{f"x{d}": column for d, column in enumerate(x)}, "t": t / t.std(ddof=1)},
                      [{"family": "linear", "shrinkage": ["relevance", "sparse"]},
                       {"family": "gp", "form": "radial"}], replicates=20, output=KEEP_ALL)
        losses.append([results["expected_loss"], results["cv_mse"]])
    assert (np.mean(losses, axis=0) >= 1).all()


def test_a_plain_models_cross_validated_error_is_its_leave_one_out_error():
    results = fit(rows(), MODELS, output=KEEP_ALL)
    is_plain = (results["shrinkage"] == "uniform") & (results["family"] != "gp")
    assert is_plain.sum() == 2
    assert list(results["cv_mse"] == results["loo_mse"]) == list(is_plain)


DEGENERATE = {
    "copied rows": {name: np.tile(column, 3) for name, column in rows(15).items()},
    "copied inputs": {**{name: np.tile(column, 4) for name, column in rows(10).items()},
                      "t": rows(40)["t"]},
    "a constant target": {**rows(), "t": np.full(ROWS, 7.0)},
    "a target of zeros": {**rows(), "t": np.zeros(ROWS)},
    "three rows": rows(3),
    "no noise": rows(noise=0),
    "a plane with no noise": {**rows(), "t": rows()["a"] - 2 * rows()["b"]},
    "a step with no noise": {**rows(), "t": 1.0 * (rows()["a"] > 0.5)},
    "twin inputs": {**rows(), "z": rows()["a"]},
    "one far row": {**rows(), "a": np.r_[1e9, rows()["a"][1:]]}}


@pytest.mark.parametrize("models", [MODELS, None], ids=["listed", "default"])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_data_gives_an_answer(name, models):
    table = DEGENERATE[name]
    results = run_job({"data": {"file": write_csv(table), "target": "t"}, "models": models,
                       "replicates": 12, "folds": 3, "output": KEEP_ALL})
    assert set(results["status"]) <= STATUSES
    for variable in ("log_evidence", "probability", "beta", "gamma", "train_mse", "loo_mse",
                     "cv_mse", "expected_loss", "replicate_log_evidence"):
        assert np.isfinite(results[variable]).all(), variable
    predicted = predict(results.path, table)
    assert np.isfinite([predicted[column] for column in ("mean", "sd", "lower", "upper")]).all()
    error = np.sqrt(np.mean((predicted["mean"] - table["t"]) ** 2))
    assert error <= (0.01 if "plane" in name or name == "no noise" else 1.01) * table["t"].std() \
        + 1e-12


@pytest.mark.parametrize("n_rows, n_inputs, model", [
    (20, 2000, {"family": "gp", "form": "radial"}),
    (20, 2000, {"family": "linear", "shrinkage": "relevance"}),
    (20, 1, {"family": "gp", "form": "radial", "centres": 10_001})])
def test_past_a_limit_the_job_is_refused_before_computing(n_rows, n_inputs, model):
    values = np.random.default_rng(0).random((n_inputs + 1, n_rows))
    table = write_csv(dict(zip(["t", *map("x{}".format, range(n_inputs))], values)))
    config = write_config({"data": {"file": table, "target": "t"}, "models": [model]})
    message = refused("run", config)
    assert "job.yaml" in message and refused("plan", config) == message
    assert not list(Path().glob("results*"))


def test_a_process_too_large_for_a_rank_is_refused_with_centres_that_fit():
    def job(centres):
        return write_config({"data": {"generate": {"function": "sine", "rows": 30_000}},
                             "models": [{"family": "gp", "centres": centres}], "replicates": 0,
                             "resources": {"memory": "400M"}})
    message = refused("plan", job(6000), "--ranks", 4)
    advised = int(re.search(r"about (\d+) centres would fit", message)[1])
    marlik("plan", job(advised), "--ranks", 4)
    refused("plan", job(2 * advised), "--ranks", 4)
