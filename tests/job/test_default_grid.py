"""`marlik run DATA --target NAME`, and the models that a config can ask for beyond it."""

import itertools
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import (ROOT, SANITIZED, assert_identical, marlik, run_job, shared_data, write_csv)

sys.path.append(str(ROOT / "tests" / "bench"))
from real_files import FILES, hold_out, prediction_rmse  # noqa: E402


def run_default(path, target="t", *arguments):
    return run_job(path, "--target", target, "--set", "replicates=0", *arguments)


def assert_no_equivalents(results):
    """Equivalent models have one evidence, as have those that find no signal."""
    evidence = np.sort(results["log_evidence"][results["status"] == "ok"])
    assert (np.diff(evidence) > 1e-9).all()
    assert list(results["n_basis"]).count(0) == 1


@pytest.mark.parametrize("name, target, bound", FILES[:1] if SANITIZED else FILES[:3:2])
def test_held_out_error_on_real_files(name, target, bound):
    """bench/real_files.py also checks the slower files."""
    train, test = hold_out(shared_data(f"real/{name}"), Path.cwd())
    results = run_default(train, target, "--set", "folds=0")
    assert prediction_rmse(results.path, test, target) <= bound
    assert_no_equivalents(results)


def test_the_logarithm_of_age_explains_concrete():
    data = {"file": shared_data("real/concrete.csv"), "target": "strength"}
    models = [{"family": "legendre", "degree": 3, "log": log} for log in ([], ["age"])]
    evidence = run_job({"data": data, "models": models, "replicates": 0})["log_evidence"]
    assert evidence[1] - evidence[0] > 135


def test_six_decades_are_taken_by_their_logarithm():
    random = np.random.default_rng(1)
    x = 10 ** random.uniform(0, 6, 200)
    results = run_default(write_csv({"x": x, "t": np.log10(x) + random.normal(0, 0.1, 200)}))
    assert results.best == "polynomial_1_log_x"
    assert results["beta"][results.attrs["best_model"]] ** -0.5 == pytest.approx(0.1, rel=0.15)


def test_the_stored_config_runs_the_same_job_from_anywhere():
    random = np.random.default_rng(2)
    columns = {"größe [m]": random.lognormal(size=40), "on: off": random.integers(0, 2, 40),
               "null": random.random(40), "unused": random.random(40)}
    path = write_csv({**columns, "t": np.log(columns["größe [m]"]) + random.normal(0, 0.2, 40)})
    first = run_default(path.name, "t", "--inputs", "GRÖSSE [M], on: off,null")
    Path("elsewhere").mkdir()
    config = Path("elsewhere/again.yaml")
    config.write_text(marlik("show", first.path, "--config").stdout, encoding="utf-8")
    again = run_job(config, name="again")
    assert_identical(first, again)
    assert "legendre+legendre" in first["family"] and "unused" not in first.attrs["config"]


@pytest.mark.parametrize("n_rows, n_inputs", [(3, 1), (4, 2), (30, 1), (30, 3), (20, 1000)])
def test_every_input_is_used_and_noise_is_not_interpolated(n_rows, n_inputs):
    values = np.random.default_rng(3).normal(size=(n_inputs + 1, n_rows))
    results = run_default(write_csv(dict(zip(["t", *map("x{}".format, range(1000))], values))))
    assert results["n_basis"].max() >= n_inputs
    assert "exact_fit" not in results["status"]
    assert_no_equivalents(results)


def test_a_factorial_design_finds_its_interaction():
    a, b, c, d, e = np.array(list(itertools.product([0, 1], repeat=5)) * 2).T
    t = a + 2 * a * b - c + np.random.default_rng(4).normal(0, 0.1, 64)
    results = run_default(write_csv({"a": a, "b": b, "c": c, "d": d, "e": e, "t": t}))
    assert results["beta"][results.attrs["best_model"]] ** -0.5 == pytest.approx(0.1, rel=0.25)
    assert_no_equivalents(results)


def test_the_manual_finds_that_co2_has_a_season_of_one_year():
    manual = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    Path("co2.yaml").write_text(re.search(r"```yaml\n(data: {file: co2.*?)```", manual, re.S)[1])
    Path("co2_mm_mlo.csv").symlink_to(shared_data("real/co2_mm_mlo.csv"))
    results = run_job(Path("co2.yaml"))
    by_period = results["log_evidence"].reshape(-1, 7).max(axis=0)
    assert (np.diff(by_period[1:4]) > 3).all() and (np.diff(by_period[3:6]) < -3).all()
    assert results.best.endswith("_p1") and results.best in manual


@pytest.mark.parametrize("n_rows", [60, 600])
def test_inputs_with_few_values_leave_the_noise_unexplained(n_rows):
    """Their many dependent columns differ by rounding errors, which must fit nothing."""
    random = np.random.default_rng(5)
    a, b, x = random.integers(0, 4, n_rows), random.integers(0, 6, n_rows), random.random(n_rows)
    path = write_csv({"a": a, "b": b, "x": x, "t": a + np.sin(b + x) + random.normal(size=n_rows)})
    results = run_default(path, "t", "--set", "replicates=8",
                          "--set", "models={family: bspline, count: 5..14}")
    assert (results["beta"] < 2).all() and (results["replicate_beta"] < 20).all()


@pytest.mark.rate
@pytest.mark.parametrize("tail", ["from zero", "downward", "both ways"])
def test_a_long_tail_that_is_not_all_positive_is_predicted_safely(tail):
    """Past the last row nothing can be accurate, but high powers would be off by thousands."""
    for seed in range(5):
        random = np.random.default_rng(seed)
        size = np.r_[0, random.lognormal(size=599)]
        x = size * {"from zero": 1, "downward": -1, "both ways": random.choice([-1, 1], 600)}[tail]
        t = 3 * x / (1 + size) + 0.1 * random.standard_normal(600)
        results = run_default(write_csv({"x": x[:100], "t": t[:100]}), "t", "--set", "folds=0")
        inside = (x[:100].min() <= x) & (x <= x[:100].max())
        assert prediction_rmse(results.path, write_csv({"x": x[inside], "t": t[inside]}), "t") < 0.2
        assert prediction_rmse(results.path, write_csv({"x": x, "t": t}), "t") < 1
