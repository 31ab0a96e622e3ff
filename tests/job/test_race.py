"""The race of the default grid: who leaves, which scale wins, and what `plan` says without it."""

import re

import numpy as np
import pytest

from harness import SANITIZED, assert_identical, marlik, run_job, write_csv
from predictions import predict

slow = pytest.mark.skipif(SANITIZED, reason="several default jobs")


def job_for(columns, **data):
    return {"data": {"file": write_csv(columns), "target": "t", **data}, "replicates": 0,
            "effects": False}


def bent_rows(count):
    random = np.random.default_rng(5)
    a, b = random.random((2, count))
    return {"a": a, "b": b, "t": np.exp(np.sin(6 * a) * b + 0.05 * random.standard_normal(count))}


def test_those_far_behind_leave_alike_on_any_ranks():
    job = job_for(bent_rows(300))
    results = run_job(job)
    note, = [line for line in results.attrs["notes"].splitlines() if "in the race" in line]
    left = note.rstrip(".").split(": ")[1].split(", ")
    assert "legendre_1_rel" in left and not set(left) & set(results["label"])
    assert {"polynomial_0", "linear_2", "polynomial_12", "gaussian_16"} <= set(results["label"])
    assert results.attrs["transform"] == "log"
    assert_identical(results, run_job(job, name="three", ranks=3))

    plan = marlik("plan", "job.yaml").stdout
    assert re.search(r"time +about \d+ s to \d+ s", plan)
    assert int(re.search(r"models +(\d+)", plan)[1]) == len(left) + len(results["label"])


@slow
def test_the_gain_of_a_scale_is_stated_only_for_the_whole_table():
    whole = run_job(job_for(bent_rows(100)))
    plain = run_job(job_for(bent_rows(100), transform="none"), name="plain")
    gain = (whole["log_evidence"][whole.attrs["best_model"]]
            - plain["log_evidence"][plain.attrs["best_model"]])
    assert whole.attrs["transform_gain"] == pytest.approx(gain, abs=0.5)
    assert f"gains {whole.attrs['transform_gain']:.0f} nats" in whole.process.stdout

    sampled = run_job(job_for(bent_rows(400)), name="sampled")
    assert sampled.attrs["transform_gain_rows"] < 400 and " gains " not in sampled.process.stdout


@slow
@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_its_neighbours_on_a_curve_determine_keeps_its_scale(seed):
    """Skewed as it is, it is linear in them. Simple models on many inputs do not see that."""
    random = np.random.default_rng(seed)
    rate, height = random.uniform(0.5, 3, 50), random.lognormal(0, 0.7, 50)
    times = np.linspace(0.05, 2, 60)
    curves = height * times[:, None] * np.exp(-rate * times[:, None])
    columns = {f"b{k}": curve for k, curve in enumerate(curves) if k != 30}
    columns["t"] = curves[30]
    chosen = run_job(job_for(columns))["log_evidence"].max()
    for scale in "none", "sqrt", "log":
        named = run_job(job_for(columns, transform=scale), name=scale)
        assert chosen > named["log_evidence"].max() - 10


@slow
def test_counts_with_zeros_may_take_the_root():
    random = np.random.default_rng(2)
    x = random.random(240)
    counts = random.poisson(60 * x**3)
    assert (counts == 0).sum() > 20
    results = run_job(job_for({"x": x, "t": counts}))
    assert results.attrs["transform"] == "sqrt"
    scaled = run_job(job_for({"x": x, "t": 1e6 * counts}), name="scaled")
    assert (scaled["log_evidence"].max() - results["log_evidence"].max()
            == pytest.approx(-239 * np.log(1e6), abs=0.01))
    new = np.array([0.4, 0.6, 0.9])
    assert predict(results.path, {"x": new})["mean"] == pytest.approx(60 * new**3, rel=0.15)


@slow
def test_two_scale_sees_all_rows_of_a_short_table_however_far_behind():
    random = np.random.default_rng(0)
    a, b, c = random.random((3, 600))
    t = np.sin(17 * a) * np.cos(17 * b) * (1 + c) + 0.03 * random.standard_normal(600)
    results = run_job(job_for({"a": a, "b": b, "c": c, "t": t}))
    evidence = dict(zip(results["label"], results["log_evidence"]))
    assert evidence["gp_two_scale_2.5"] < evidence["gp_product_infinite"] - 100
    assert "gp_product_1.5" not in evidence


@slow
def test_a_long_table_gets_the_centres_that_its_function_needs():
    random = np.random.default_rng(3)
    x, noise = random.random(2100), random.standard_normal(2100)

    def sizes(name, truth):
        results = run_job(job_for({"x": x, "t": truth + 0.1 * noise}), name=name)
        assert results["cv_mse"][results.attrs["best_model"]] < 0.15 ** 2
        return [size for label, size in zip(results["label"], results["n_basis"])
                if label.startswith("gp") and "_nn" not in label]
    assert 0 < max(sizes("smooth", np.tanh(30 * x - 10))) < 500
    assert max(sizes("rough", np.sin(300 * x ** 1.3))) == 2100
